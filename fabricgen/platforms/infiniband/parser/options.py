"""opensm.conf as options with checked values."""

import re
from difflib import get_close_matches

from fabricgen.network.location import Location
from fabricgen.network.parsing.files import DeviceFiles, quoted
from fabricgen.redact import HIDDEN
from fabricgen.redact.rules import REFERENCE

ENGINES = ("minhop", "updn", "ftree", "ar_updn", "ar_ftree", "no_fallback")
KEYS = ("m_key", "sm_key", "sa_key", "key_mgr_seed")
PROTECTIONS = {
    "m_key_per_port": "TRUE",
    "sa_enhanced_trust_model": "TRUE",
    **dict.fromkeys(("cc_key_enable", "n2n_key_enable", "vs_key_enable"), "2"),
}
"""What NVIDIA asks of its own manager where there are tenants, beside the keys."""
_NUMBER = r"0[xX][0-9a-fA-F]{1,16}|0|[1-9][0-9]*"
# A build refers to its keys, and a saved audit hides them.
_WITHHELD = re.compile(f"{REFERENCE.pattern}|{re.escape(HIDDEN)}")
_UP_TO_15 = r"[0-9]|1[0-5]|0[xX]0*[0-9a-fA-F]"
_BOOLEAN = ("TRUE|FALSE", "write TRUE or FALSE")
_PATH = (r"\S+", "give one path")
_ARBITRATION = (
    r"(1[0-4]|[0-9]):(25[0-5]|2[0-4][0-9]|1?[0-9]?[0-9])(,(1[0-4]|[0-9]):[0-9]{1,3})*",
    "write lane:weight pairs, such as 0:32,1:224",
)
_ENGINE = "|".join(ENGINES)
_VALUES = {
    "guid": (_NUMBER, "give the manager's port GUID"),
    "sm_priority": (_UP_TO_15, "use 0 to 15"),
    "lmc": ("[0-7]", "use 0"),
    "max_op_vls": ("[1-5]", "use 1 to 5, which stand for 1, 2, 4, 8 and 15 lanes"),
    "routing_engine": (rf"({_ENGINE})([, ]+({_ENGINE}))*", f"use {', '.join(ENGINES[:-1])}"),
    "part_enforce": ("both|in|out|off", "use both"),
    "ar_sl_mask": (_NUMBER, "use 0xFFFF"),
    "ar_mode": ("[0-3]", "use 0 to 3"),
    "sharp_enabled": ("[0-2]", "use 2 for on and 1 for off"),
    "subnet_prefix": (_NUMBER, "give a number"),
    **dict.fromkeys(KEYS, (f"{_NUMBER}|{_WITHHELD.pattern}", "give a number or ${secret:NAME}")),
    "m_key_protection_level": ("[0-3]", "use 2"),
    **dict.fromkeys(("m_key_per_port", "sa_enhanced_trust_model"), _BOOLEAN),
    "sa_check_sgid_spoofing": _BOOLEAN,
    **dict.fromkeys(("cc_key_enable", "n2n_key_enable", "vs_key_enable"), ("[0-2]", "use 2")),
    **dict.fromkeys(("qos", "connect_roots", "no_partition_enforcement", "sm_inactive"), _BOOLEAN),
    **dict.fromkeys(("root_guid_file", "partition_config_file", "qos_policy_file"), _PATH),
    **{
        f"qos_{ports}{name}": form
        for ports in ("", "ca_", "swe_", "sw0_", "rtr_")
        for name, form in {
            "sl2vl": (rf"({_UP_TO_15})(,({_UP_TO_15})){{15}}", "list a lane for all 16 levels"),
            "vlarb_high": _ARBITRATION,
            "vlarb_low": _ARBITRATION,
            "max_vls": (_UP_TO_15, "use 1 to 15"),
            "high_limit": (rf"-1|{_NUMBER}", "use 0 to 255"),
        }.items()
    },
}
# Options that change neither the possible paths, nor who reaches whom, nor the lanes.
_HARMLESS = frozenset(
    """
    m_key_lease_period m_key_lookup periodic_key_update sa_rate_threshold
    lmc_esp0 sm_sl packet_life_time
    vl_stall_count leaf_vl_stall_count head_of_queue_lifetime leaf_head_of_queue_lifetime
    fdr10 subnet_timeout
    local_phy_errors_threshold overrun_errors_threshold use_mfttop allow_both_pkeys
    keep_pkey_indexes sm_assigned_guid sweep_interval reassign_lids force_heavy_sweep sweep_on_trap
    port_profile_switch_nodes port_prof_ignore_file port_search_ordering_file avoid_throttled_links
    use_ucast_cache cn_guid_file io_guid_file quasi_ftree_indexing max_reverse_hops
    guid_routing_order_file do_mesh_analysis lash_start_vl nue_max_num_vls nue_include_switches
    port_shifting scatter_ports guid_routing_order_no_scatter sa_db_file sa_db_dump torus_config
    ignore_other_sm sminfo_polling_timeout polling_retry_number honor_guid2lid_file max_wire_smps
    max_wire_smps2 max_smps_timeout transaction_timeout transaction_retries long_transaction_timeout
    max_msg_fifo_timeout single_thread daemon babbling_port_policy drop_event_subscriptions
    ipoib_mcgroup_creation_validation mcgroup_join_validation use_original_extended_sa_rates_only
    use_optimized_slvl fsync_high_avail_files event_db_dump_file event_plugin_name
    event_plugin_options node_name_map_name log_flags force_log_flush log_file log_max_size
    accum_log_file per_module_logging_file dump_files_dir enable_quirks no_clients_rereg
    disable_multicast exit_on_fatal console console_port suppress_sl2vl_mad_status_errors
    congestion_control prefix_routes_file consolidate_ipv6_snm_req log_prefix perfmgr
    shield_mode virt_enabled virt_max_ports_in_process mlnx_congestion_control topo_config_file
    routing_threads_num smp_threads
    """.split()  # noqa: SIM905
)
_HARMLESS_FAMILIES = ("perfmgr_", "cc_", "hbf_", "sa_etm_", "n2n_key_", "vs_key_")
# The values that leave a link all the speed and width that it has.
_UNFORCED = {"force_link_speed": "15", "force_link_speed_ext": "31", "force_link_width": "255"}
_UNSET = "(null)"


class Options:
    """The options of one file. It reports each that OpenSM would ignore as it reads them."""

    def __init__(self, files: DeviceFiles, file: str, text: str) -> None:
        self.values: dict[str, str] = {}
        self.locations: dict[str | int, Location] = {"": Location(files.path(file))}
        self.spoiled: set[str] = set()
        self._files = files
        for number, line in enumerate(text.split("\n"), 1):
            if words := line.partition("#")[0].split():
                self._read(words[0], " ".join(words[1:]), Location(files.path(file), number))

    def number(self, name: str, default: int = 0) -> int:
        """Return a numeric option, in decimal or hex, or `default` if the file has none."""
        return int(self.values[name], 0) if name in self.values else default

    def key(self, name: str) -> int | str:
        """One of KEYS, or what stands in its place."""
        written = self.values.get(name, "0" if name == "m_key" else "1")
        return written if _WITHHELD.fullmatch(written) else int(written, 0)

    def open_keys(self) -> tuple[str, ...]:
        """Return the keys' options whose values protect nothing, because everyone knows them."""
        names = [name for name in ("m_key", "sm_key", "sa_key") if self.key(name) in (0, 1)]
        # At levels 0 and 1 a port answers anyone, and at level 0 it tells them its key.
        if self.number("m_key_protection_level") < 2:
            names.append("m_key_protection_level")
        return tuple(names)

    def lacking_protections(self) -> tuple[str, ...]:
        """Return those of PROTECTIONS that the file does not turn on."""
        return tuple(name for name, on in PROTECTIONS.items() if self.values.get(name) != on)

    def is_on(self, name: str) -> bool:
        """Return whether the option is TRUE."""
        return self.values.get(name) == "TRUE"

    def of_ports(self, ports: str, name: str) -> str | None:
        """A QoS option for `ca` or `swe` ports, which falls back to the general one."""
        return self.values.get(f"qos_{ports}_{name}") or self.values.get(f"qos_{name}")

    def _read(self, name: str, value: str, location: Location) -> None:
        if value == _UNSET:
            self.values.pop(name, None)
        elif name in _VALUES:
            self.locations[name] = location
            form, fix = _VALUES[name]
            if re.fullmatch(form, value):
                self.values[name] = value
                return
            self.spoiled.add(name)
            shown = name if name in KEYS else quoted(f"{name} {value}")
            message = (
                f"{shown} is not a value that can be checked; OpenSM ignores one that is wrong"
            )
            self._files.report("syntax", location, message, fix)
        elif name in _UNFORCED:
            if value not in ("0", _UNFORCED[name]):
                message = f"{name} limits every link, so they may come up slower than planned"
                self._files.report("platform", location, message, "remove it")
        elif name not in _HARMLESS and not name.startswith(_HARMLESS_FAMILIES):
            meant = get_close_matches(name.lower(), [*_VALUES, *sorted(_HARMLESS)], 1, 0.85)
            self.spoiled.update(meant)
            if meant:
                message = f"OpenSM has no option {quoted(name)}, and starts without it"
                self._files.report("syntax", location, message, f"did you mean {meant[0]}?")
            else:
                self._files.not_understood(location, name)
