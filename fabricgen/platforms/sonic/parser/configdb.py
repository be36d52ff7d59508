"""config_db.json as tables of text, with typed access that reports faults and never raises."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles, quoted
from fabricgen.platforms.sonic import syntax
from fabricgen.platforms.sonic.syntax import CONFIG_DB, Entry

_COLOURED = " ".join(
    f"wred_{c}_enable {c}_min_threshold {c}_max_threshold {c}_drop_probability"
    for c in ("green", "yellow", "red")
)
# The fields of the tables that decide forwarding and losslessness. Other tables pass unread.
_FIELDS = {
    table: frozenset(fields.split())
    for table, fields in {
        "PORT": "alias index lanes speed subport fec mtu admin_status description autoneg role "
        "tpid adv_speeds adv_interface_types interface_type link_training pfc_asym mode "
        "dom_polling dhcp_rate_limit tx_power laser_freq mux_cable macsec asic_port_name "
        "fast_linkup",
        "INTERFACE": "vrf_name ipv6_use_link_local_only scope family mac_addr NULL loopback_action",
        "PORT_QOS_MAP": "dscp_to_tc_map tc_to_queue_map tc_to_pg_map pfc_to_queue_map pfc_enable "
        "pfcwd_sw_enable pfc_to_pg_map dot1p_to_tc_map scheduler tc_to_dscp_map",
        "QUEUE": "scheduler wred_profile",
        "SCHEDULER": "type weight meter_type cir pir cbs pbs priority",
        "WRED_PROFILE": f"ecn {_COLOURED}",
        "BUFFER_POOL": "type mode size xoff percentage",
        "BUFFER_PROFILE": "pool size dynamic_th static_th xon xoff xon_offset headroom_type "
        "packet_discard_action",
        "BUFFER_PG": "profile",
        "BUFFER_QUEUE": "profile",
        "PFC_WD": "action detection_time restoration_time POLL_INTERVAL pfc_stat_history",
        "SWITCH_HASH": "ecmp_hash lag_hash ecmp_hash_algorithm lag_hash_algorithm",
        "SWITCH_TRIMMING": "size dscp_value tc_value queue_index",
    }.items()
}
_LISTS = {"ecmp_hash", "lag_hash", "adv_speeds", "adv_interface_types"}


class ConfigDb:
    """The tables of one switch. A value that SONiC would refuse is reported to `files`."""

    def __init__(self, files: DeviceFiles, tables: dict[str, dict[str, Entry]]) -> None:
        self.files = files
        self._tables = tables

    def table(self, name: str) -> dict[str, Entry]:
        """Return a table's rows by key. An absent table is empty."""
        return self._tables.get(name, {})

    def row(self, table: str, key: str) -> Entry:
        """Return a row's fields. An absent row is empty."""
        return self.table(table).get(key, {})

    def location(self, *key: str) -> Location:
        """Return the place of a table, of a row in it, or of that row's field."""
        return Location(self.files.path(CONFIG_DB), key=key)

    def number(
        self, table: str, key: str, field: str, lowest: int = 0, highest: int = 2**63
    ) -> int | None:
        """Return a field's number. None if it is absent, or is reported as unusable."""
        text = self.row(table, key).get(field)
        if text is None:
            return None
        try:
            if re.fullmatch(r"-?[0-9]+", str(text)) and lowest <= int(text) <= highest:
                return int(text)
        except (ValueError, TypeError):
            pass
        self.bad_value(table, key, field)
        return None

    def choice(self, table: str, key: str, field: str, allowed: tuple[str, ...]) -> str | None:
        """Return a field's text. None if it is absent, or is reported as not allowed."""
        text: str | None = self.row(table, key).get(field)
        if text is None or text in allowed:
            return text
        self.bad_value(table, key, field)
        return None

    def bad_value(self, table: str, key: str, field: str) -> None:
        """Report that SONiC refuses this field's value."""
        value = quoted(str(self.row(table, key).get(field)))
        message = f"{table} {key} has {field} {value}, which SONiC refuses"
        location, port = self.location(table, key, field), key.partition("|")[0]
        self.files.report("syntax", location, message, "correct the value", port=port)

    def follow(self, table: str, key: str, field: str, target: str) -> str | None:
        """The name in a field that refers to a row of `target`, if that row exists."""
        name = self.row(table, key).get(field)
        if name is None or name == "NULL":
            return None
        if isinstance(name, str) and name in self.table(target):
            return name
        what = f"{target} entry {quoted(str(name))}"
        consequence = f"SONiC cannot apply the {table} entries that name it"
        self.files.undefined(
            self.location(table, key, field), what, consequence, key.partition("|")[0]
        )
        return None


def read_config_db(files: DeviceFiles) -> ConfigDb | None:
    """Read a switch's config_db.json, and report its faults. None if it cannot be used."""
    text = files.text(CONFIG_DB)
    if text is None:
        return None
    try:
        document, repeated = syntax.read_document(text)
    except syntax.NotJsonError as error:
        location = Location(files.path(CONFIG_DB), error.line)
        message = f"not valid JSON ({error.cause}), so the switch cannot load it"
        files.report("syntax", location, message, "correct the JSON")
        return None
    db = ConfigDb(files, dict(_well_formed_tables(files, document)))
    if document.get("PORT") != {} and "PORT" in document and not db.table("PORT"):
        return None  # Without its ports, every other table would be reported too.
    for key in repeated:
        message = f"the key {quoted(key)} stands twice in one object, and only the last counts"
        files.report("syntax", db.location(key), message, "merge or remove one")
    for table, fields in _FIELDS.items():
        _check_fields(db, table, fields)
    return db


def _well_formed_tables(
    files: DeviceFiles, document: Entry
) -> Iterator[tuple[str, dict[str, Entry]]]:
    for name, table in document.items():
        location = Location(files.path(CONFIG_DB), key=(name,))
        if not isinstance(table, dict) or not all(type(row) is dict for row in table.values()):
            message = f"table {quoted(name)} is not an object of objects, so SONiC refuses it"
            files.report("syntax", location, message, "give each entry an object of fields")
            continue
        if name not in _FIELDS and not document.keys() >= _FIELDS.keys():
            for meant in get_close_matches(name.upper(), _FIELDS.keys() - document.keys(), 1, 0.9):
                message = f"SONiC has no table {quoted(name)}, so its settings never apply"
                files.report("syntax", location, message, f"did you mean {meant}?")
        may_be_old = files.build.ran_on_devices and name in _FIELDS
        yield name, syntax.in_current_form(table) if may_be_old else table


def _check_fields(db: ConfigDb, table: str, fields: frozenset[str]) -> None:
    for key, row in db.table(table).items():
        for field, value in list(row.items()):
            if field in fields and (
                type(value) is str or (field in _LISTS and type(value) is list)
            ):
                continue
            location, port = db.location(table, key, field), key.partition("|")[0]
            if field in fields:
                message = f"{table} {field} is not a JSON string; such a file can load halfway"
                db.files.report("syntax", location, message, "put the value in quotes", port=port)
                row[field] = str(value)
            else:
                db.files.not_understood(location, f"{table} {field}", port)
