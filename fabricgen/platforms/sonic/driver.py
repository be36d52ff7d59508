"""napalm driver for community SONiC."""

import re
from typing import Any

from napalm.base.exceptions import CommandErrorException

from fabricgen.deploy.changes.bundle import Files, to_bytes
from fabricgen.deploy.changes.dialect import UnreadableConfigError
from fabricgen.deploy.connect.contract import DriverSpec
from fabricgen.deploy.connect.linux import LinuxDriver
from fabricgen.deploy.connect.ssh import last_lines
from fabricgen.deploy.connect.transaction import read_script
from fabricgen.platforms.frr import changes as frr
from fabricgen.platforms.frr.delta import delta
from fabricgen.platforms.frr.neighbors import SHOW_NEIGHBORS, bgp_neighbors
from fabricgen.platforms.frr.readback import runs
from fabricgen.platforms.sonic.dialect import (
    RELOAD,
    SonicDialect,
    read_tables,
)
from fabricgen.platforms.sonic.syntax import CONFIG_DB, FRR_CONF, metadata

_STARTUP = {CONFIG_DB: "/etc/sonic/config_db.json", FRR_CONF: "/etc/sonic/frr/frr.conf"}
# With either file present, a reload resets the routing mode and SONiC then deletes frr.conf.
_MODE_RESETTERS = "/etc/sonic/minigraph.xml /etc/sonic/golden_config_db.json"
_DRY_RUN = """
file=$(mktemp); trap 'rm -f "$file"' EXIT; cat >"$file"
config replace --dry-run "$file"
"""
_FRR_CHECK = """
file=$(mktemp -p /etc/sonic/frr); trap 'rm -f "$file"' EXIT; cat >"$file"
vtysh --dryrun -f "/etc/frr/${file##*/}"
"""


class SonicDriver(LinuxDriver):
    """Changes SONiC with `config replace` and vtysh, or with a reload where it must.

    A config is config_db.json, alone or packed with frr.conf (see deploy.changes.bundle).
    """

    platform = "sonic"
    dialect = SonicDialect()
    _steps_script = read_script("fabricgen.platforms.sonic", "steps.sh")
    _lldpctl = "docker exec lldp lldpctl"

    def _config_db(self) -> Files:
        return {CONFIG_DB: self._ssh.run("sonic-cfggen -d --print-data")}

    def _running(self) -> Files:
        """frr.conf is the file as written, for as long as FRR really runs it."""
        written = self._read_files({FRR_CONF: _STARTUP[FRR_CONF]}).get(FRR_CONF, "")
        live = self._ssh.try_run("vtysh -c 'show running-config'").output
        live = re.sub(r"\A.*?Current configuration:\n", "", live, flags=re.DOTALL)
        return self._config_db() | {FRR_CONF: written if runs(written, live) else live}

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
        if _routing_changes(running, candidate):
            self._ssh.run(_FRR_CHECK, to_bytes(candidate.get(FRR_CONF, "")))
        if read_tables(running) != read_tables(candidate) and RELOAD not in self.change.reasons:
            self._try_replace(candidate)
        at_risk = RELOAD in self.change.reasons and _boots_from_frr_conf(candidate)
        if at_risk and (found := self._ssh.try_run(f"ls {_MODE_RESETTERS}").output.split()):
            raise CommandErrorException(
                f"{found[0]} would undo the routing config at each reload; move it away"
            )

    def _try_replace(self, candidate: Files) -> None:
        """Which edits `config replace` may make depends on the release and the SKU, so ask."""
        status, output, errors = self._ssh.try_run(
            _DRY_RUN, to_bytes(candidate[CONFIG_DB]), self._step_limit_s
        )
        if status == 0 and "Config replaced successfully" in output:
            return
        if not re.search("is illegal|no possible sorting", output + errors):
            raise CommandErrorException(last_lines(output + errors))
        self.change = self.change.as_outage(RELOAD)

    def _step_files(self, running: Files, candidate: Files) -> Files:
        files = {"reload": ""} if RELOAD in self.change.reasons else {}
        if files or read_tables(running) != read_tables(candidate):
            files[CONFIG_DB] = candidate[CONFIG_DB]
        if "reload" in files or _routing_changes(running, candidate):
            files[FRR_CONF] = candidate.get(FRR_CONF, "")
            old, new = frr.parse(running.get(FRR_CONF, "")), frr.parse(files[FRR_CONF])
            if not frr.needs_restart(old, new):
                files |= {"frr.delta": delta(old, new), "frr.undo": delta(new, old)}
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
    return frr.parse(running.get(FRR_CONF, "")) != frr.parse(candidate.get(FRR_CONF, ""))


DRIVER: DriverSpec = DriverSpec(SonicDriver)
