"""Where each OS's config can hold a secret, with `@` in the secret's place.

The lists for EOS, NVUE, SONiC, FRR and OpenSM are drawn from the vendors' own schemas and programs
when a test runs. The written ones add what those lack.
"""

import itertools
import pickle
import re
import shutil
import subprocess
import typing
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest
from pydantic import BaseModel

from tests.support import SHARED

MARKER = re.compile(r"(?i)marker[a-z]{3}")
_SUFFIXES = itertools.cycle(itertools.product("abcdefghijklmnopqrstuvwxyz", repeat=3))


def marked(text):
    """Plain words, each used once: only its place, never its looks, can give such a secret away."""
    return re.sub("@(?![a-z0-9])", lambda _: "marker" + "".join(next(_SUFFIXES)), text)


EOS = """\
snmp-server host 127.0.0.1 version 2c @
snmp-server host 127.0.0.2 @
snmp-server host 127.0.0.3 vrf MGMT informs version 2c @ udp-port 1162
snmp comm @ ro
username bob sec 0 @
username eve secret 0 "@ @"
tacacs-server key 7 @
radius-server key @ @
key chain K
   key 1
      key-string @
   key 2 7 @
interface Loopback7
   ospfv3 authentication ipsec spi 256 sha1 passphrase 7 @
   ospfv3 encryption ipsec spi 257 esp aes-256-cbc @ sha1 @
   ip ospf authentication @
   description the password is @
email
   auth password 7 @
event-handler BACKUP
   action bash curl -u bob:@ ftp://bob:@@127.0.0.1/x?token=@
event-handler ALERT
   action bash snmptrap -v 2c -c @ 127.0.0.1
   action bash snmpwalk -v 3 -u bob -A @ -x AES -X @ 127.0.0.1
   action bash ipmitool -U bob -P @ sel
   action bash curl https://hooks.slack.com/services/T0/B0/@
schedule backup interval 60 max-log-files 1 command copy running-config scp:bob:@@127.0.0.1/x
alias backup copy running-config ftp:/bob:@@127.0.0.1/x
snmp-server user @ readers v2c
banner motd
The lab's password is @
EOF
daemon Agent
   exec /usr/bin/agent --api-key @
a-new-feature shared-passphrase @ @
! old password: @
!    key-string 7 @
"""
FRR = """\
password @
key chain K
 key 1
  key-string @ @
interface lo
 ip ospf authentication-key @
 ip nhrp authentication @
router isis A
 area-password md5 @ authenticate snp validate
router pim
 msdp peer 127.0.0.1 password @
a-new-feature auth-token @
"""
DNOS = """\
system snmp community @ vrf mgmt0
system snmp trap-server 127.0.0.1 community @
system login user bob password @
system
  snmp
    community @
      access read-only
    !
    user bob auth sha @
    user eve auth sha @ priv aes @
  !
  aaa-server tacacs server priority 1 address 127.0.0.1 password @
  ntp authentication key-id 1 md5 @
!
"""
NCCL = """\
AWS_SECRET_ACCESS_KEY=@
HF_TOKEN=@
DB_PASS=@
PGPASSWORD="@ @"
NCCL_PLUGIN_API_KEY=@
SOMETHING_ELSE=@
NCCL_PROXY=http://bob:@@127.0.0.1/
"""
NETPLAN = [
    ("network", "ethernets", "eth9", "auth", "password", "@"),
    ("network", "ethernets", "eth9", "auth", "client-key-password", "@ @"),
    ("network", "tunnels", "wg0", "key", "@"),
    ("network", "tunnels", "wg1", "keys", "private", "@"),
    ("network", "tunnels", "wg1", "peers", "keys", "shared", "@"),
    ("network", "wifis", "wl0", "access-points", "lab", "password", "@"),
    ("network", "modems", "m0", "pin", "@"),
]
SONIC = [
    ("SNMP_TRAP_CONFIG", "v2TrapDest", "Community", "@"),
    ("NEW_FEATURE", "global", "api_token", "@ @"),
    ("NEW_FEATURE", "global", "url", "https://bob:@@127.0.0.1/"),
]
NVUE = [
    ("system", "new-feature", "credentials", "first", "@"),
    ("system", "config", "snippet", "frr.conf", "router bgp 1\n neighbor X password @\n"),
    ("system", "config", "snippet", "snmpd.conf", "rocommunity @ default\ncreateUser u SHA @\n"),
]


def nested(paths, tree=None):
    """A tree with each path's last word as its value, or as an empty map where that is `{}`."""
    tree = {} if tree is None else tree
    for *keys, last, value in paths:
        inner = tree
        for key in keys:
            inner = inner.setdefault(marked(key), {})
        inner[marked(last)] = {} if value == {} else marked(value)
    return tree


# The keys of pyavd's schema that hold a secret, and those among them that name a file instead.
_AVD_SECRET = re.compile(
    r".*\.(\w*(password|passphrase|secret|token)|(\w*(authentication|shared|encrypted"
    r"|license|client)_)?key)|snmp_server\.(communities\.name|hosts\.community)"
)
_AVD_FILE = re.compile(r"metadata\..*|.*\.certificate\.key|.*auto_certificate\.profiles\.key")


def _avd_filled(schema, path, choice):
    """The part of the schema that leads to secrets, with a value for each key beside them."""
    name = ".".join(path)
    if "items" in schema:
        item = _avd_filled(schema["items"], path, choice)
        return None if item is None else [item]
    if "keys" in schema:
        filled = {k: _avd_filled(v, (*path, k), choice) for k, v in schema["keys"].items()}
        filled = {key: value for key, value in filled.items() if value is not None}
        return filled or None
    if values := schema.get("valid_values"):
        return values[choice % len(values)]
    if schema.get("type") == "str" and _AVD_SECRET.fullmatch(name) and not _AVD_FILE.match(name):
        return marked("@")
    return {"str": "1", "int": 1, "bool": choice % 2 == 1}.get(schema.get("type"))


@cache
def eos_by_pyavd():
    """Each block that pyavd renders a secret into, when every key of its schema has a value."""
    pyavd = pytest.importorskip("pyavd")
    file = "_eos_cli_config_gen/schema/eos_cli_config_gen.schema.pickle"
    schema = pickle.loads((Path(pyavd.__file__).parent / file).read_bytes())
    # `get_device_config` would load every template again for each call.
    constants = import_module("pyavd.constants")
    templates = constants.EOS_CLI_CONFIG_GEN_JINJA2_PRECOMPILED_TEMPLATE_PATH
    render = import_module("pyavd.templater").Templar(templates).render_template_from_file
    whole_config = constants.EOS_CLI_CONFIG_GEN_JINJA2_CONFIG_TEMPLATE
    blocks, rendered = {}, set()
    for key, section in schema["keys"].items():
        for choice in range(4):
            value = _avd_filled(section, (key,), choice)
            if not MARKER.search(str(value)):
                break
            for variant in _avd_variants(value):
                try:
                    config = render(whole_config, {key: variant})
                except Exception:  # Not every mixture of values is one that it can render.
                    continue
                for block in _lines_with_markers(config):
                    blocks.setdefault(MARKER.sub("@", block))
                    rendered.add(key)
    return list(blocks), rendered


def _avd_variants(value):
    """The whole section, and each of its parts that has a secret beside its plain keys."""
    yield value
    item = value[0] if isinstance(value, list) else value
    plain = {key: inner for key, inner in item.items() if not isinstance(inner, dict | list)}
    names = {key: plain[key] for key in ("name", "as") if key in plain}
    for key, inner in item.items():
        if MARKER.search(str(inner)):
            part = names | {key: inner}
            yield [part] if isinstance(value, list) else part


def _lines_with_markers(config):
    headings = []
    for line in config.splitlines():
        indent = len(line) - len(line.lstrip())
        headings = [*(h for h in headings if len(h) - len(h.lstrip()) < indent), line]
        if MARKER.search(line):
            yield "\n".join(headings) + "\n"


_NVUE_VALUE = re.compile(r"(.*-)?(password|secret)|md5-key")
_NVUE_KEYED = re.compile(r".*community(-v6|-password)?|auth-(md5|sha)|encrypt-[ad]es")


def _nvue_paths(kind, path):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield from _nvue_paths(field.annotation, (*path, field.alias or name))
    elif typing.get_origin(kind) is dict:
        is_secret = "snmp-server" in path and _NVUE_KEYED.fullmatch(path[-1])
        if is_secret:
            yield (*path, "@", {})
        yield from _nvue_paths(typing.get_args(kind)[1], (*path, "@" if is_secret else "one"))
    elif typing.get_origin(kind) not in (None, typing.Literal):
        for choice in typing.get_args(kind):
            yield from _nvue_paths(choice, path)
    elif getattr(kind, "__name__", "") in ("str", "SecretStr"):
        if _NVUE_VALUE.fullmatch(path[-1]) or path[-4:] == ("ntp", "key", "one", "value"):
            yield (*path, "@")
        elif "@" in path:
            yield (*path, "x")


@cache
def nvue_by_schema():
    pytest.importorskip("nvueschema")
    paths = {}
    for release in ("5_9", "5_18"):
        model = import_module(f"nvueschema.models.v{release}").NvueConfig
        paths |= {str(path): path for path in _nvue_paths(model, ())}
    return list(paths.values())


_YANG_NODE = re.compile(r'\b(container|grouping|leaf)\s+([\w-]+)\s*\{|description\s+"([^"]*)"')
_YANG_SECRET = re.compile(
    r"(?i)shared secret|authentication password|^password used|encrypted authentication key"
    r"|must be the community name|connectivity association key"
)


@cache
def sonic_by_yang():
    """The leaves whose name or description says that they hold a secret."""
    if not (SHARED / "sonic/yang").is_dir():
        pytest.skip("needs ../shared/sonic/yang")
    paths = []
    for file in sorted((SHARED / "sonic/yang").glob("*.yang")):
        table, leaf = "BGP_NEIGHBOR", None  # The one grouping with a secret is that of BGP peers.
        for kind, name, description in _YANG_NODE.findall(file.read_text()):
            if kind == "container" and name.isupper():
                table = name
            if kind:
                leaf = name if kind == "leaf" else None
            is_named = re.search(r"(?i)(_password|passkey|_cak)$", leaf or "")
            if leaf and (is_named or _YANG_SECRET.search(description)):
                is_key = leaf == "name"
                paths.append((table, "@", "TYPE", "RO") if is_key else (table, "one", leaf, "@"))
                leaf = None
    return paths


_FRR_SECRET = re.compile(
    r"(password(?: \S*[<\[]\S+)?|key-string|tcp-md5-auth|authentication string|md5|> key)"
    r" (?:WORD|LINE|KEY)\S*"
)


@cache
def frr_by_vtysh():
    """The definitions of commands, which vtysh holds for every daemon and every mode."""
    if not (vtysh := shutil.which("vtysh")):
        pytest.skip("needs vtysh")
    lines = set()
    for raw in re.findall(rb"(?<=\0)[a-z\[][ -~]{8,250}(?=\0)", Path(vtysh).read_bytes()):
        command, count = _FRR_SECRET.subn(r"\1 @", raw.decode().removeprefix("[no] "))
        if count and not command.startswith("no ") and "virtual-link" not in command:
            command = re.sub(r"\$\w+| \[[^\]]*\]", "", command)
            command = re.sub(r"<([^|>]+)[^>]*>", r"\1", command)
            lines.add(re.sub(r"\(\d+-\d+\)", "1", command).replace("A.B.C.D", "127.0.0.1"))
    return sorted(lines)


def opensm_by_program(folder):
    if not shutil.which("opensm"):
        pytest.skip("needs opensm")
    subprocess.run(["opensm", "-c", folder / "all.conf"], capture_output=True, check=True)
    return re.findall(r"^(\w+_key) ", (folder / "all.conf").read_text(), re.M)
