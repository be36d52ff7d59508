"""napalm driver for community SONiC."""

import re
from dataclasses import replace
from hashlib import sha256
from typing import Any

from fabricgen.deploy.changes.bundle import Files, to_bytes
from fabricgen.deploy.changes.dialect import UnreadableConfigError
from fabricgen.deploy.connect.contract import DriverSpec
from fabricgen.deploy.connect.linux import LinuxDriver
from fabricgen.deploy.connect.transaction import read_script
from fabricgen.formats.blocks import Tree
from fabricgen.platforms.frr import changes as frr
from fabricgen.platforms.frr import syntax as frr_syntax
from fabricgen.platforms.frr.delta import delta, without_stale_vnis
from fabricgen.platforms.frr.neighbors import SHOW_NEIGHBORS, bgp_neighbors
from fabricgen.platforms.frr.readback import runs
from fabricgen.platforms.sonic.dialect import SonicDialect, read_routing, read_tables
from fabricgen.platforms.sonic.in_effect import not_in_effect
from fabricgen.platforms.sonic.preflight import (
    check_mode_survives,
    check_routing,
    check_sku,
    check_tables,
    check_trimming,
    try_replace,
)
from fabricgen.platforms.sonic.reloads import as_reload
from fabricgen.platforms.sonic.steps import for_updater, plan_steps
from fabricgen.platforms.sonic.syntax import CONFIG_DB, FRR_CONF, metadata, write_tables

_STARTUP = {CONFIG_DB: "/etc/sonic/config_db.json", FRR_CONF: "/etc/sonic/frr/frr.conf"}


class SonicDriver(LinuxDriver):
    """Changes SONiC with `config replace` and vtysh, or with a reload where it must.

    A config is config_db.json, alone or packed with frr.conf (see deploy.changes.bundle).
    """

    platform = "sonic"
    dialect = SonicDialect()
    _steps_script = read_script("fabricgen.platforms.sonic", "steps.sh")
    _lldpctl = "docker exec lldp lldpctl"
    _loads_config_late = True  # After a restart, FRR answers while it is still reading its file.

    def _config_db(self) -> Files:
        return {CONFIG_DB: self._ssh.run("sonic-cfggen -d --print-data")}

    def _running(self) -> Files:
        """frr.conf is the file as written, for as long as FRR really runs it."""
        written = self._read_files({FRR_CONF: _STARTUP[FRR_CONF]}).get(FRR_CONF, "")
        live = self._ssh.try_run("vtysh -c 'show running-config'").output
        live = re.sub(r"\A.*?Current configuration:\n", "", live, flags=re.DOTALL)
        tables = self._config_db()
        own_lines = (read_routing(tables | {FRR_CONF: text}) for text in (written, live))
        return tables | {FRR_CONF: written if runs(*map(frr_syntax.write, own_lines)) else live}

    def _startup(self) -> Files:
        return self._read_files(_STARTUP)

    def _is_saved(self, running: Files) -> bool:
        startup = self._startup()
        if not _boots_from_frr_conf(running):
            startup[FRR_CONF] = running[FRR_CONF]
        try:
            return not self.dialect.compare(startup, running)
        except UnreadableConfigError:
            return False

    def _stage(self, running: Files, candidate: Files) -> None:
        super()._stage(running, candidate)
        if ignored := self._not_in_effect(running):
            # No edit of CONFIG_DB cures that, since it holds the right entries already.
            lines = [*(f"! {problem}" for problem in ignored), *self.change.diff.splitlines()]
            change = replace(self.change, diff="\n".join(lines))
            self.change = as_reload(change, "its stored config is not in effect")
        if not self.change:
            return
        if self._options.get("reload"):
            self.change = as_reload(self.change, "a reload was asked for")
        old, new = read_tables(running), read_tables(candidate)
        if _routing_changes(running, candidate):
            check_routing(self._ssh, candidate.get(FRR_CONF, ""))
        if metadata(old).get("hwsku") != metadata(new).get("hwsku"):
            check_sku(self._ssh, new)
        elif not self._options.get("reload"):  # A switch whose swss is down can tell nothing.
            check_trimming(self._ssh, new)
        if not self.change.restarts_services and (cause := self._replace_refusal(old, new)):
            self.change = as_reload(self.change, cause)
        if self.change.restarts_services or for_updater(old, new) != new:
            check_tables(self._ssh, new, self._step_limit_s)
        if self.change.restarts_services and _boots_from_frr_conf(candidate):
            check_mode_survives(self._ssh)

    def _replace_refusal(self, old: Tree, new: Tree) -> str:
        """The box has the last word on what `config replace` can do. It is asked once a run."""
        texts = write_tables(old), write_tables(for_updater(old, new))
        if texts[0] == texts[1]:
            return ""
        verdicts: dict[object, str] = self._options.get("verdicts", {})
        key = self.hostname, sha256(to_bytes("".join(texts))).digest()
        if key not in verdicts:
            # The commit sorts the edits again, and then needs the rest of its time to apply them.
            verdicts[key] = try_replace(self._ssh, texts[1], max(self._step_limit_s // 3, 1))
        return verdicts[key]

    def _not_in_effect(self, config: Files) -> list[str]:
        return not_in_effect(read_tables(config), self._ssh.run)

    def _step_files(self, running: Files, candidate: Files) -> Files:
        if self.change.restarts_services:
            return {"reload.json": candidate[CONFIG_DB], FRR_CONF: candidate.get(FRR_CONF, "")}
        files = _table_steps(read_tables(running), read_tables(candidate))
        if _routing_changes(running, candidate):
            files[FRR_CONF] = candidate.get(FRR_CONF, "")
            files |= _routing_steps(read_routing(running), read_routing(candidate))
        elif self._should_save_routing(candidate):
            files["frr.conf.saved"] = candidate[FRR_CONF]
        return files

    def _should_save_routing(self, candidate: Files) -> bool:
        # While bgpd is down, FRR shows no BGP. That must not become the boot config.
        has_bgp = "router bgp" in candidate.get(FRR_CONF, "")
        if not (has_bgp and _boots_from_frr_conf(candidate)):
            return False
        return _routing_changes(self._startup(), candidate)

    def get_bgp_neighbors(self) -> dict[str, dict[str, Any]]:
        """Return FRR's BGP sessions. Unnumbered peers are keyed by their interface."""
        return bgp_neighbors(self._ssh.run(SHOW_NEIGHBORS))

    def _hardware(self) -> dict[str, str]:
        fields = dict(re.findall(r"^([\w ]+): (.*)$", self._ssh.run("show version"), re.MULTILINE))
        model = fields.get("HwSKU", "")
        return {
            "vendor": model.partition("-")[0],
            "model": model,
            "serial_number": fields.get("Serial Number", ""),
            "os_version": fields.get("SONiC Software Version", ""),
        }

    def get_interfaces(self) -> dict[str, dict[str, Any]]:
        """Return the kernel's view, with the speed and description that only CONFIG_DB knows."""
        interfaces = super().get_interfaces()
        for name, port in read_tables(self._config_db()).get("PORT", {}).items():
            if name in interfaces:
                interfaces[name]["speed"] = float(port.get("speed", 0))
                interfaces[name]["description"] = port.get("description", "")
        return interfaces


def _boots_from_frr_conf(files: Files) -> bool:
    return metadata(read_tables(files)).get("docker_routing_config_mode") == "split-unified"


def _routing_changes(running: Files, candidate: Files) -> bool:
    return read_routing(running) != read_routing(candidate)


def _table_steps(old: Tree, new: Tree) -> Files:
    """The lists apply.steps and revert.steps, and the files that their lines name."""
    files: Files = {}
    for direction, steps in plan_steps(old, new)._asdict().items():
        lines = []
        for number, (verb, argument) in enumerate(steps, 1):
            if isinstance(argument, str):
                lines.append(f"{verb} {argument}\n")
            else:
                files[f"{direction}.{number}.json"] = write_tables(argument)
                lines.append(f"{verb} {direction}.{number}.json\n")
        if lines:
            files[f"{direction}.steps"] = "".join(lines)
    return files


def _routing_steps(old: Tree, new: Tree) -> Files:
    """FRR's commands in each direction: some before CONFIG_DB changes, and the rest after it."""
    if frr.needs_restart(old, new):
        return {}
    files = {}
    for direction, start, goal in (("apply", old, new), ("revert", new, old)):
        between = without_stale_vnis(start, goal)
        files[f"{direction}.before.frr"] = delta(start, between)
        files[f"{direction}.after.frr"] = delta(between, goal)
    return files


DRIVER: DriverSpec = DriverSpec(SonicDriver)
