"""Importing plain FRR: a frr.conf that has no other config beside it."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from fabricgen.adopt.identity import BGP_KEEPALIVE, Identity, first_match, whole_number
from fabricgen.adopt.importer import Importer
from fabricgen.adopt.saved import Evidence, InputFile, LabNodeSetup, Recognition, without_prompts
from fabricgen.formats.statements import path_lines
from fabricgen.platforms.frr import links, syntax
from fabricgen.platforms.frr.fragments import has_frr_keyword
from fabricgen.platforms.frr.parser import DAEMONS

# The addresses of such a switch are in a file that is missing.
_OF_ANOTHER_OS = re.compile(
    r"^frr version \S*(sonic|\+cl)|^fpm address|sonic-cfggen|^ *(neighbor|interface) Ethernet\d",
    re.MULTILINE,
)
_SERVER = re.compile(r"(h|pc|host|server|srv|client|gpu|node|compute|worker)[-_]?\d.*", re.I)
_SECRET_COMMAND = re.compile(
    r"^(?![ \t]*#).*(password|secret|token|sshpass|key-string).*", re.I | re.M
)
_ACCOUNT_COMMAND = re.compile(r"^.*\b(chpasswd|passwd|useradd|adduser|usermod)\b.*", re.M)
_NOT_KNOWN = ": a command that may hold a secret is left out"
"""It does nothing in a shell. To the parser it is not modelled, like what it stands for."""
_RUNS_A_SCRIPT = re.compile(r"(?:\S*sh +)?(/\S+)")


class FrrImporter(Importer):
    """Reads a Linux router's name, and what a containerlab file runs on it."""

    what_to_save = "FRR's frr.conf"
    name_words = ("frr",)
    companion_files = (DAEMONS,)

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Know the files beside frr.conf by their names. That one may be another OS's too."""
        if path.name == links.FILE or (path.name == DAEMONS and re.search("^bgpd=", text, re.M)):
            is_of_a_server = _SERVER.fullmatch(path.parent.name)
            return None if is_of_a_server else Recognition(path.name, Evidence.NAME)
        return None

    def whole_config(self, device: str, saved: InputFile) -> str | None:
        """Take a frr.conf, unless it is a server's, or shows that it is a part of more."""
        if saved.name in (links.FILE, DAEMONS):
            return None
        is_frr = saved.device or has_frr_keyword(saved.text) or "frr" in saved.path.name.lower()
        is_whole = is_frr and not (_OF_ANOTHER_OS.search(saved.text) or _SERVER.fullmatch(device))
        return syntax.FILE if is_whole else None

    def lab_files(self, node: LabNodeSetup) -> Mapping[str, str]:
        """Put the node's commands into links.sh, and each script that they run in its place."""
        if node.kind != "linux" or _SERVER.fullmatch(node.name):
            return {}
        lines = [f"sysctl -w {key}={value}" for key, value in node.sysctls.items()]
        lines += [f"ip link set dev {port} mtu {mtu}" for port, mtu in node.mtus.items()]
        for command in node.commands:
            script = _RUNS_A_SCRIPT.fullmatch(command.strip())
            lines.append(node.mounted.get(script[1], command) if script else command)
        # Such a command may hold a secret in any form, so all of it stays out.
        lines = [_ACCOUNT_COMMAND.sub("# A command for an account is left out.", s) for s in lines]
        lines = [_SECRET_COMMAND.sub(_NOT_KNOWN, s) for s in lines]
        mounted = {name: f"/etc/frr/{name}" for name in (syntax.FILE, DAEMONS)}
        files = {name: node.mounted[at] for name, at in mounted.items() if at in node.mounted}
        return files | ({links.FILE: "\n".join(lines) + "\n"} if lines else {})

    def clean(self, name: str, text: str, location: Path) -> str:
        """Blank the prompts of a capture."""
        return without_prompts(text, "vtysh") if name == syntax.FILE else text

    def identity(self, files: Mapping[str, str]) -> Identity:
        """Read the name, the timers and the ports' descriptions."""
        lines = path_lines(syntax.read(files.get(syntax.FILE, "")))
        return Identity(
            hostname=first_match(r"^hostname (\S+)", lines) or "",
            keepalive_s=whole_number(first_match(BGP_KEEPALIVE, lines)),
            descriptions=dict(re.findall(r"^interface (\S+) description (.*)", lines, re.M)),
        )


IMPORTER: Importer = FrrImporter()
