"""What a SONiC switch is asked before a commit. Nothing here changes it.

Each `check_` function raises CommandErrorException with the switch's objection.
"""

import re
import shlex

from napalm.base.exceptions import CommandErrorException

from fabricgen.deploy.changes.bundle import to_bytes
from fabricgen.deploy.connect.ssh import Ssh, last_lines
from fabricgen.formats.blocks import Tree
from fabricgen.platforms.sonic.in_effect import can_trim
from fabricgen.platforms.sonic.syntax import metadata, write_tables

# With either file present, a reload resets the routing mode and SONiC then deletes frr.conf.
_MODE_RESETTERS = "/etc/sonic/minigraph.xml /etc/sonic/golden_config_db.json"
_TIMED_OUT = 124
_ANSWER_S = 60
_INTO_FILE = """file=$(mktemp{}); trap 'rm -f "$file"' EXIT; cat >"$file"\n"""
_FRR_CHECK = _INTO_FILE.format(" -p /etc/sonic/frr") + 'vtysh --dryrun -f "/etc/frr/${file##*/}"'
# `config reload` has no dry run. It validates its file with this library, which the box has.
_VALIDATE = """
import json, sys, sonic_yang
models = sonic_yang.SonicYang("/usr/local/yang-models")
models.loadYangModel()
try:
    models.loadData(json.load(sys.stdin))
    models.validate_data_tree()
except sonic_yang.SonicYangException as error:
    sys.exit("the YANG models refuse config_db.json: %s" % error)
"""


def check_routing(ssh: Ssh, frr_conf: str) -> None:
    """Have FRR parse a config."""
    ssh.run(_FRR_CHECK, to_bytes(frr_conf))


def check_tables(ssh: Ssh, tables: Tree, limit_s: int) -> None:
    """Have the switch's own YANG models validate the tables."""
    ssh.run(shlex.join(["python3", "-c", _VALIDATE]), to_bytes(write_tables(tables)), limit_s)


def check_sku(ssh: Ssh, tables: Tree) -> None:
    """Make sure that the image has the HWSKU's folder, without which no port would come up."""
    device = metadata(tables)
    folder = f"/usr/share/sonic/device/{device.get('platform')}/{device.get('hwsku')}"
    if ssh.try_run(f"test -d {shlex.quote(folder)}").status:
        raise CommandErrorException(
            f"its image lacks the HWSKU {device.get('hwsku')}: there is no {folder}; "
            "install a release that has it"
        )


def check_trimming(ssh: Ssh, tables: Tree) -> None:
    """Make sure that the switch can trim packets, if the tables ask for that."""
    if tables.get("SWITCH_TRIMMING") and not can_trim(ssh.run):
        raise CommandErrorException(
            "its STATE_DB does not say that it can trim packets; "
            "install a release that trims on this chip, or use `qos.pfc: true`"
        )


def check_mode_survives(ssh: Ssh) -> None:
    """Make sure that a reload would leave the routing mode as the config states it."""
    if found := ssh.try_run(f"ls {_MODE_RESETTERS}").output.split():
        cause = f"{found[0]} would undo the routing config at each reload; move it away"
        raise CommandErrorException(cause)


def try_replace(ssh: Ssh, config_db: str, limit_s: int) -> str:
    """Return why `config replace` cannot reach this config, or "" if it can.

    Raises CommandErrorException if the config itself is invalid.
    """
    command = _INTO_FILE.format("") + f'timeout {limit_s} config replace --dry-run "$file"'
    status, output, errors = ssh.try_run(command, to_bytes(config_db), limit_s + _ANSWER_S)
    if status == 0 and "Config replaced successfully" in output:
        return ""
    if status == _TIMED_OUT:
        return f"`config replace` had not planned its steps after {limit_s} s"
    if refused := re.search(r"Modification of (\w+) table is illegal", output + errors):
        return f"`config replace` refuses this edit of {refused[1]}"
    if re.search("is illegal|no possible sorting", output + errors):
        return "`config replace` refuses this change"
    raise CommandErrorException(last_lines(output + errors))
