"""Folders as people lay them out, and files that are wrong."""

import json

import pytest
import yaml

from fabricgen.adopt.secrets import Scrubber
from fabricgen.deploy.audit.observations import Observations, save
from fabricgen.deploy.changes.targets import build_targets
from fabricgen.errors import InputError
from fabricgen.formats.lldp import Neighbor
from fabricgen.render.build import build_in_memory
from fabricgen.topology.cabling.subnets import port_number
from tests.adopt import generators, handmade
from tests.adopt.importing import cable_list, edited, findings, imported, shape, write
from tests.strategies import topology_of
from tests.support import fabricgen


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return shape(imported(tmp_path_factory.mktemp("clean"), handmade.saved()).topology)


def moved(pattern):
    files = {}
    for name, text in handmade.saved().items():
        switch, _, file = name.partition("_")
        files[pattern.format(switch=switch, file=file) if file else name] = text
    return files


def with_lldp(laid, pattern="lldp/{}.txt"):
    files = {name: text for name, text in handmade.saved().items() if name != "patching.csv"}
    return files | {pattern.format(s): handmade.lldp_table(s, laid) for s in handmade.ASNS}


def from_a_spreadsheet():
    rows = ["Cable plan;;;", "Source Device;Source Port;Destination Device;Destination Port"]
    rows += [
        f"{b.upper()};{b_port.lower()};{a};{a_port}" for a, a_port, b, b_port in handmade.cables()
    ]
    return handmade.saved() | {"patching.csv": "\r\n".join(rows).encode("utf-16")}


def from_a_terminal():
    def captured(text):
        return f"admin@sw:~$ show runningconfiguration\n{text}\nadmin@sw:~$ ".replace("\n", "\r\n")

    files = handmade.saved()
    return {n: t if n.endswith("csv") else captured(t) for n, t in files.items()}


LAYOUTS = {
    "as a build": lambda: moved("configs/{switch}/{file}"),
    "a folder each": lambda: moved("{switch}/{file}"),
    "a folder for each kind": lambda: moved("{file}/{switch}.txt"),
    "LLDP": lambda: with_lldp(handmade.cables()),
    "LLDP beside the configs": lambda: with_lldp(handmade.cables(), "{}_lldp.txt"),
    "spreadsheet": from_a_spreadsheet,
    "terminal": from_a_terminal,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_gives_the_same_fabric(tmp_path, clean, layout):
    result = imported(tmp_path, LAYOUTS[layout]())
    assert shape(result.topology) == clean
    assert (findings(tmp_path), result.notes.unused) == ([], {})


def test_files_that_are_not_used_are_named(tmp_path, clean):
    strays = {"notes.txt": "call the NOC", "rack.png": b"\x89PNG\0\0\1", "agg-a_frr.conf.bak": "x"}
    result = imported(tmp_path, handmade.saved() | strays)
    assert (shape(result.topology), result.notes.unused.keys()) == (clean, strays.keys())


def test_two_ends_that_disagree_are_named(tmp_path, clean):
    files = edited(with_lldp(handmade.cables()), "lldp/leaf-r1.txt", "etp1a", "etp9a")
    result = imported(tmp_path, files)
    assert shape(result.topology) == clean
    assert result.notes.warnings[0].startswith(
        "The ends disagree: lldp/leaf-r1.txt has leaf-r1 Ethernet256 to agg-a Ethernet64, but "
    )


def test_a_listed_cable_that_nobody_sees_is_missing(tmp_path, clean):
    planned = cable_list([*handmade.cables(), handmade.MISSING])
    result = imported(tmp_path, with_lldp(handmade.cables()) | {"plan.csv": planned})
    assert shape(result.topology) == clean
    assert "no neighbour is seen there" in result.notes.warnings[0]


def test_nics_that_give_only_a_mac_address(tmp_path):
    laid = [
        (a, f"02:00:00:00:00:{n:02x}" if a in handmade.SERVERS else port, *far)
        for n, (a, port, *far) in enumerate(handmade.cables())
    ]
    result = imported(tmp_path, with_lldp(laid))
    assert list(result.topology.devices["gpu-01"].ports) == ["nic0", "nic1", "nic2", "nic3"]
    assert any("rails go unchecked" in note for note in result.notes.assumed)


def test_a_switch_without_a_config_is_named(tmp_path):
    files = {name: text for name, text in handmade.saved().items() if "agg-b" not in name}
    assert "There is no config for agg-b" in imported(tmp_path, files).notes.warnings[0]


@pytest.mark.slow
def test_names_with_underscores_and_domains(tmp_path):
    files = {n: t.replace("DC1-LEAF", "DC1_LEAF") for n, t in generators.avd().items()}
    result = imported(
        tmp_path, edited(files, "intended/DC1-LEAF1.cfg", "LEAF1\n", "LEAF1.dc.net\n")
    )
    assert "DC1-LEAF1" in result.topology.devices
    assert "the intent spells DC1_LEAF1.dc.net" in result.notes.warnings[0]
    assert findings(tmp_path) == []


def test_a_server_name_that_cannot_be_kept_is_named(tmp_path):
    laid = [(a.replace("old-", "old_"), *rest) for a, *rest in handmade.cables()]
    result = imported(tmp_path, handmade.saved() | {"patching.csv": cable_list(laid)})
    assert "'old_01', 'old_02' in the cabling" in result.notes.warnings[0]


def test_the_folders_own_records_overrule(tmp_path):
    records = "name,role,model,serial\ngpu-01,server,dgx-b200,S1\nold-02,storage,,\n"
    files = handmade.saved() | {"devices.csv": records}
    devices = imported(tmp_path, files, server="dgx-h100").topology.devices
    assert (devices["gpu-01"].model, devices["gpu-01"].serial) == ("dgx-b200", "S1")
    assert (devices["gpu-02"].model, devices["old-02"].role) == ("dgx-h100", "storage")


BROKEN = {
    "agg-a_config_db.json:3: not valid JSON": {"agg-a_config_db.json": '{"PORT": {\n"a": {},\n'},
    "agg-a_frr.conf: the file is empty": {"agg-a_frr.conf": ""},
    "has two different configs": {
        "old/agg-a.json": json.dumps(handmade.config_db("agg-a", "frrcfgd"))
    },
    "cables.csv:1: no header row": {"cables.csv": "gpu-01,rail0,leaf-r1,Ethernet0\n"},
    "patching.csv:2: ": {"patching.csv": "a_device,a_port,b_device,b_port,speed\na,b,c,d,fast\n"},
    "has no port 'Ethernet9x'": {
        "patching.csv": cable_list(
            [*handmade.cables(), ("gpu-09", "rail0", "leaf-r1", "Ethernet9x")]
        )
    },
}


@pytest.mark.parametrize("message", BROKEN)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, message):
    with pytest.raises(InputError) as raised:
        imported(tmp_path, handmade.saved() | BROKEN[message])
    assert message.lower() in str(raised.value).lower()
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("eos.cfg", "username a privilege 15 secret sha512 S3CRET"),
        ("eos.cfg", "enable password 5 S3CRET"),
        ("eos.cfg", "snmp-server community S3CRET ro"),
        ("eos.cfg", "snmp-server host 192.0.2.1 vrf MGMT version 2c S3CRET"),
        ("eos.cfg", "snmp-server user u g v3 auth sha S3CRET priv aes S3CRET2"),
        ("eos.cfg", "radius-server host 192.0.2.1 key 7 S3CRET"),
        ("eos.cfg", "ntp authentication-key 1 md5 7 S3CRET"),
        ("eos.cfg", "   exec /usr/bin/TerminAttr -ingestauth=key,S3CRET -smashexcludes=a"),
        ("eos.cfg", "   copy running-config scp://backup:S3CRET@192.0.2.1/a"),
        ("eos.cfg", "      key 0a1b 7 S3CRET"),
        ("frr.conf", " neighbor X password two words S3CRET"),
        ("startup.yaml", "      hashed-password: 'a S3CRET'"),
        (
            "startup.yaml",
            "    readonly-community:\n      S3CRET:\n        access:\n          any: {}",
        ),
        (
            "startup.yaml",
            "nv set system snmp-server username u auth-sha S3CRET encrypt-aes S3CRET2",
        ),
        ("startup.yaml", "nv set system aaa tacacs server 1 secret S3CRET"),
        ("startup.yaml", "    CLOS: {password: S3CRET, remote-as: external}"),
        ("startup.yaml", "    readonly-community: {S3CRET: {access: {any: {}}}}"),
        ("opensm.conf", "m_key 0xS3CRET"),
        ("config_db.json", '{"SNMP_USER": {"u": {"SNMP_USER_AUTH_PASSWORD": "a \\" S3CRET"}}}'),
        ("config_db.json", '{"NTP_KEY": {"1": {"type": "md5", "value": "S3CRET"}}}'),
        ("config_db.json", '{"MACSEC_PROFILE": {"p": {"primary_cak": "S3CRET"}}}'),
    ],
)
def test_secrets_become_references(file, text):
    scrubbed = Scrubber().scrub(file, text)
    assert "S3CRET" not in scrubbed
    assert "${secret:IMPORTED_1}" in scrubbed
    assert scrubbed.count("\n") == text.count("\n")
    if file.endswith("yaml"):
        assert yaml.safe_load(scrubbed)


def dump_of(topology):
    """As ibnetdiscover prints it. Spines are unmanaged, so they keep their factory description."""
    guids = {device: 0xA000 + n for n, device in enumerate(topology.switches())}
    nics = [port for host in topology.hosts() for port in host.ports.values()]
    lines = []
    for switch, guid in guids.items():
        called = f"MF0;{switch.name}:MQM9700/U1" if switch.role == "leaf" else "Quantum-2 Mellanox"
        lines.append(f'Switch 65 "S-{guid:016x}" # "{called}" enhanced port 0 lid 1')
        for port in switch.ports.values():
            far = topology.peer_device(port)
            if far.is_switch:
                end = f'"S-{guids[far]:016x}"[{port_number(port.peer)}]'
            else:
                end = f'"H-{0xB000 + nics.index(port.peer):016x}"[1]'
            lines.append(f'[{port_number(port)}] {end} # "x" lid 2 4xNDR')
    for n, nic in enumerate(nics):
        lines.append(f'Ca 1 "H-{0xB000 + n:016x}" # "{nic.device} {nic.rdma_device}"')
        far = f'"S-{guids[topology.peer_device(nic)]:016x}"[{port_number(nic.peer)}]'
        lines.append(f'[1]({0xB000 + n:x}) {far} # lid 3 lmc 0 "x" lid 1 4xNDR')
    return "\n".join(lines) + "\n"


def test_what_audit_saved(tmp_path):
    topology = topology_of(gpus=16, fabric={"type": "roce", "leaves": 2})
    build = build_in_memory(topology)
    targets = build_targets(build, ["switches"])
    seen = Observations({t.name: {n: build.read(p) for n, p in t.sources.items()} for t in targets})
    for switch in topology.switches():
        ports = switch.ports.values()
        seen.neighbors[switch.name] = [Neighbor(p.name, p.peer.device, p.peer.name) for p in ports]
    gone = seen.neighbors["leaf01"].pop(0)
    save(build, targets, seen, tmp_path / "saved")
    result = imported(tmp_path, {})
    assert shape(result.topology)[1] < shape(topology)[1]
    assert [warning.split(" is in ")[0] for warning in result.notes.warnings] == [
        f"{gone.name} {gone.port} to leaf01 {gone.local_port}"
    ]
    assert findings(tmp_path) == [("rails", gone.name)]


def test_a_subnet_from_ibnetdiscover(tmp_path):
    topology = topology_of(gpus=24, fabric={"type": "infiniband", "leaves": 8, "spines": 2})
    partitions = "Default=0x7fff : ALL=limited;\nred=0x8101, ipoib : 0xb000=full, 0xb008=full;\n"
    result = imported(tmp_path, {"dump.txt": dump_of(topology), "partitions.conf": partitions})
    assert result.topology.tenants["red"].servers == ("gpu001", "gpu002")
    devices = result.topology.devices
    assert [d.role for d in devices.values()] == [d.role for d in topology.devices.values()]
    assert list(devices["gpu002"].ports) == list(topology.devices["gpu002"].ports)
    assert (devices["leaf03"].rail, devices["leaf03"].model) == (2, "qm9700")
    assert not any(device.placeholder_guids for device in devices.values())
    assert findings(tmp_path) == []


@pytest.mark.slow
def test_the_commands(tmp_path):
    write(tmp_path / "saved", handmade.saved())
    done = fabricgen("import", "saved", "-o", "dir", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "would change:\n  - Nothing." in done.stdout
    assert json.loads(fabricgen("verify", "dir", "--json", cwd=tmp_path).stdout)["ok"]
    arguments = ("--collective", "alltoall", "--sizes", "1M", "--json")
    simulated = fabricgen("simulate", "dir", *arguments, cwd=tmp_path)
    assert json.loads(simulated.stdout)["results"][0]["busbw_gb_s"] > 0
    (tmp_path / "dir/intent.yaml").write_text("gpus: 1\n")
    again = fabricgen("import", "saved", "-o", "dir", "--json", cwd=tmp_path)
    assert (again.returncode, json.loads(again.stdout)["ok"]) == (2, False)
    assert (tmp_path / "dir/intent.yaml").read_text() == "gpus: 1\n"
