"""Cabling as other tools keep it, and `verify` on saved files with no import."""

import json

import pytest
import yaml

from fabricgen.deploy.observers import all_observers
from fabricgen.errors import InputError
from fabricgen.formats.cable_graphs import read_cable_graph
from fabricgen.formats.lldp import Neighbor, parse_lldp
from tests.adopt.importing import cable_list, imported, write
from tests.support import in_process
from tests.verify.seeding import built, small


def saved(os):
    """The switches' configs under names of the site's own, and the cables."""
    build = built(small({"os": os}))
    files = {
        path.removeprefix("configs/").replace("/", "-"): text
        for path, text in build.texts.items()
        if path.startswith("configs/")
    }
    return files, ends(build.topology)


def ends(topology):
    return sorted((c.a.device, c.a.name, c.b.device, c.b.name) for c in topology.cables)


def dot(cables):
    first, *rest = (f'"{a}":"{a_port}" -- {b}:"{b_port}";' for a, a_port, b, b_port in cables)
    lines = ["// Pod 1", "graph pod {", 'leaf01 [function="leaf"]', *rest]
    return "\n".join([*lines, f"subgraph rack1 {{ {first} }}", "}"])


def air(cables):
    links = [
        [{"node": a, "interface": a_port}, {"node": b, "interface": b_port}]
        for a, a_port, b, b_port in cables
    ]
    links.append([{"node": "leaf01", "interface": "swp60"}, "unconnected"])
    return json.dumps({"format": "JSON", "content": {"nodes": {}, "links": links}})


def batfish(cables):
    """It lists a cable once for each direction."""
    edges = [
        {
            "node1": {"hostname": a, "interfaceName": a_port},
            "node2": {"hostname": b, "interfaceName": b_port},
        }
        for cable in cables
        for a, a_port, b, b_port in (cable, cable[2:] + cable[:2])
    ]
    return json.dumps({"edges": edges})


def containerlab(cables):
    def name(port):
        if "/" in port:
            return port.replace("Ethernet", "eth").replace("/", "_")
        return f"eth{int(port[8:]) // 4 + 1}" if port.startswith("Ethernet") else port

    links = [{"endpoints": [f"{a}:{name(p)}", f"{b}:{name(q)}"]} for a, p, b, q in cables]
    return yaml.safe_dump({"topology": {"links": links}})


def containerlab_in_braces(cables):
    links = yaml.safe_load(containerlab(cables))["topology"]["links"]
    lines = (f"    - {{type: veth, endpoints: {link['endpoints']}}}\n" for link in links)
    return "topology:\n  links:\n" + "".join(lines)


@pytest.mark.parametrize(
    ("os", "file", "form"),
    [
        ("eos", "pod.clab.yml", containerlab_in_braces),
        ("cumulus", "topology.dot", dot),
        ("cumulus", "topology.json", air),
        ("eos", "batfish/layer1_topology.json", batfish),
        ("eos", "pod.clab.yml", containerlab),
        ("sonic", "pod.clab.yml", containerlab),
    ],
)
def test_every_form_gives_the_same_cables(tmp_path, os, file, form):
    files, cables = saved(os)
    result = imported(tmp_path, files | {file: form(cables)})
    assert ends(result.topology) == cables
    assert not result.notes.unused


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("graph g {\n a:p -- b:q\n c:p -- \n}", "not valid DOT"),
        ("graph g { a:p -- b:q; a -- c }", "lacks the port"),
        ('{"edges": [{"node1": {"interfaceName": "e"}}]}', "does not name a node"),
        (
            '{"links": [[{"node": 1, "interface": 2}, {"node": 3, "interface": 4}]]}',
            "does not name",
        ),
        ('{"edges": [\n{"interfaceName"', "cables:2: not JSON"),
    ],
)
def test_a_damaged_graph_is_refused(text, message, capsys):
    with pytest.raises(InputError, match=message):
        read_cable_graph(text, "cables")
    assert not capsys.readouterr().out


def test_eos_lldp_detail_as_text_and_as_json():
    text = """leaf01#show lldp neighbors detail
Interface Ethernet1/1 detected 1 LLDP neighbors:

  Neighbor 0200.0000.0001/0200.0000.0002, age 9 seconds
  - Chassis ID type: MAC address (4)
    Chassis ID     : 0200.0000.0001
  - Port ID type: MAC address (3)
    Port ID     : 0200.0000.0002
  - Port Description: "rail0"
  - System Name: "gpu001"

Interface Ethernet2/1 detected 0 LLDP neighbors:
"""
    far_port = {"interfaceId": "0200.0000.0002", "interfaceDescription": "rail0"}
    seen = {
        "systemName": "gpu001",
        "chassisId": "0200.0000.0001",
        "neighborInterfaceInfo": far_port,
    }
    ports = {"Ethernet1/1": {"lldpNeighborInfo": [seen]}, "Ethernet2/1": {"lldpNeighborInfo": []}}
    expected = [Neighbor("Ethernet1/1", "gpu001", "0200.0000.0002", "rail0", "0200.0000.0001")]
    for output in (text, json.dumps({"lldpNeighbors": ports})):
        assert parse_lldp(output, "leaf01.txt", all_observers()) == expected


def test_verify_takes_saved_files_and_names_them_in_its_findings(tmp_path):
    files, cables = saved("eos")
    files["cables.csv"] = cable_list(cables)
    write(tmp_path / "saved", files)
    assert in_process("verify", "saved", cwd=tmp_path).returncode == 0

    name = "leaf02-eos.cfg"
    write(tmp_path / "saved", {name: files[name].replace("maximum-paths", "maxmum-paths")})
    run = in_process("verify", "saved", "--json", cwd=tmp_path)
    finding = json.loads(run.stdout)["findings"][0]
    assert (run.returncode, finding["file"]) == (1, name)
    assert "maximum-paths" in files[name].split("\n")[finding["line"] - 1]
    assert {path.name for path in tmp_path.rglob("*")} == {"saved", *files}
