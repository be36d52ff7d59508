"""InfiniBand as it is found: a dump, with or without the subnet manager's files."""

import json

import pytest

from fabricgen.adopt.first_look import verify_saved
from fabricgen.buildfolder.read import open_build
from fabricgen.errors import InputError
from fabricgen.formats.ibnetdiscover import parse_ibnetdiscover
from fabricgen.intent.load import load
from fabricgen.predict.jobs import read_machine
from fabricgen.progress import no_progress
from fabricgen.render.source import build_of
from fabricgen.verify.run import verify_build
from tests.adopt.dumps import Subnet, on_rails
from tests.adopt.importing import findings, imported, shape, verdict, write
from tests.platforms.opensm import managed, needs_opensm
from tests.support import fabricgen, needs_programs
from tests.verify.seeding import built, config_findings, small

FOUR = tuple(f"mlx5_{n}" for n in range(4))
FACTORY = "MT4123 ConnectX6   Mellanox Technologies"


def topology_of(tmp_path, subnet, files=(), form="dump"):
    return imported(tmp_path, {"fabric.txt": getattr(subnet, form)(), **dict(files)}).topology


def machine(tmp_path):
    return read_machine(open_build(tmp_path / "out"))


def rails(device):
    return {port.name: port.rail for port in device.ports.values()}


def statuses(tmp_path):
    return {result.id: result.status for result in verdict(tmp_path).checks}


RATES = {
    "1xSDR": (2, 2),
    "4xSDR": (10, 8),
    "12xSDR": (30, 24),
    "4xDDR": (20, 16),
    "8xDDR": (40, 32),
    "4xQDR": (40, 32),
    "12xQDR": (120, 96),
    "4xFDR10": (40, 40),
    "4xFDR": (56, 54.5),
    "4xEDR": (100, 100),
    "2xHDR": (100, 100),
    "4xHDR": (200, 200),
    "2xNDR": (200, 200),
    "4xNDR": (400, 400),
    "4xXDR": (800, 800),
    "12xXDR": (2400, 2400),
}


@pytest.mark.parametrize("rate", RATES)
def test_every_rate_is_planned_as_sold_and_simulated_as_carried(rate, tmp_path):
    sold_gbps, carried_gbps = RATES[rate]
    topology = topology_of(tmp_path, on_rails(rate=rate, ports=36))
    assert [cable.a.speed_gbps for cable in topology.cables] == [sold_gbps] * 10
    assert {check for check, _ in findings(tmp_path)} == ({"link-rates"} if "1x" in rate else set())
    wiring = machine(tmp_path).cluster.fabric.wiring
    assert list(wiring.port_gbps) == pytest.approx([carried_gbps] * 20, rel=0.001)


@pytest.mark.parametrize(
    ("rate", "ports", "switch", "nic"),
    [
        ("4xQDR", 36, "ib-36-port-qdr", "hca-40g"),
        ("4xFDR", 36, "sx6036", "connectx-3"),
        ("4xEDR", 37, "sb7800", "connectx-5"),
        ("2xHDR", 81, "qm8700", "connectx-6"),
        ("4xXDR", 145, "q3400", "connectx-8"),
    ],
)
def test_the_hardware_follows_from_the_generation(rate, ports, switch, nic, tmp_path):
    topology = topology_of(tmp_path, on_rails(rate=rate, ports=ports))
    assert (list(topology.switch_models), list(topology.nic_models)) == ([switch], [nic])


def test_an_old_fabric_grows_at_its_own_speed(tmp_path):
    topology_of(tmp_path, on_rails(rate="4xFDR", ports=36, servers=1))
    intent = tmp_path / "out/intent.yaml"
    intent.write_text(intent.read_text().replace("gpus: 2", "gpus: 4"))
    added = build_of(load(intent)).topology.devices["cn2"]
    assert [port.speed_gbps for port in added.ports.values()] == [56, 56]


@pytest.mark.parametrize("form", ["dump", "report"])
@pytest.mark.parametrize(
    ("node", "rate", "gbps"),
    [("cn2 mlx5_1", "1xNDR", 100), ("cn3 mlx5_0", "4xHDR", 200), ("edge2", "2xNDR", 200)],
)
def test_a_slow_link_is_named_and_simulated(node, rate, gbps, form, tmp_path):
    subnet = on_rails()
    subnet.slow(node, rate)
    topology_of(tmp_path, subnet, form=form)
    (finding,) = config_findings(verdict(tmp_path))
    assert (finding.check, finding.device) == ("link-rates", node.split()[0])
    assert f"runs at {rate} where others like it run at 4xNDR" in finding.message
    assert sorted(machine(tmp_path).cluster.fabric.wiring.port_gbps)[:3] == [gbps, gbps, 400]


def test_the_only_link_of_a_server_is_slow_and_no_older_card(tmp_path):
    subnet = on_rails(labels=["HCA-1"])
    subnet.slow("cn2 HCA-1", "4xHDR")
    assert topology_of(tmp_path, subnet, form="report").intent.gpus == 3
    assert findings(tmp_path) == [("link-rates", "cn2")]


def test_an_older_card_or_a_storage_host_is_not_slow(tmp_path):
    subnet = on_rails()
    subnet.adapter("oss1 mlx5_0", subnet.leaves[0], "4xEDR")
    for label, leaf in zip(FOUR, subnet.leaves, strict=False):
        subnet.adapter(f"cn9 {label}", leaf, "4xHDR", device_id=0x101B)
    assert topology_of(tmp_path, subnet).devices["cn9"].nic == "connectx-6"
    assert findings(tmp_path) == []


def test_the_lower_of_two_ends_counts_even_against_a_cable_list(tmp_path):
    before, _, after = on_rails().dump().rpartition("4xNDR")
    planned = "a_device,a_port,b_device,b_port,speed_gbps\ncn3,mlx5_1,edge2,P3,400\n"
    result = imported(tmp_path, {"dump": f"{before}2xNDR{after}", "cables.csv": planned})
    assert result.topology.devices["cn3"].ports["mlx5_1"].speed_gbps == 200
    assert findings(tmp_path) == [("link-rates", "cn3")]


def test_a_rate_and_a_speed_must_agree(tmp_path):
    topology_of(tmp_path, on_rails())
    cables = tmp_path / "out/inventory/cables.csv"
    cables.write_text(cables.read_text().replace("400,4xNDR", "400,2xNDR", 1))
    with pytest.raises(InputError, match="2xNDR is 200G, not 400G"):
        build_of(load(tmp_path / "out/intent.yaml"))


def test_the_report_of_ports_gives_the_same_fabric(tmp_path):
    subnet = on_rails(FOUR)
    one, other = (topology_of(tmp_path / form, subnet, form=form) for form in ("dump", "report"))
    assert shape(one) == shape(other)
    assert [c.a.guid for c in one.cables] == [c.a.guid for c in other.cables]


def test_a_part_of_the_report_runs_on_its_largest_piece(tmp_path):
    subnet = on_rails(labels=["HCA-1"])
    subnet.adapter("cn4 HCA-1", subnet.switch("far"))
    lines = [line for line in subnet.report().splitlines() if line.startswith("CA")]
    result = imported(tmp_path, {"ports": "\n".join(lines)})
    assert "joins far to the other switches" in result.notes.warnings[0]
    assert len(machine(tmp_path).servers_of(None)) == 3


def test_a_cut_report_is_refused_at_its_line():
    lines = on_rails().report().splitlines()
    with pytest.raises(InputError, match=f"ports:{len(lines)}.*not a whole port line"):
        parse_ibnetdiscover("\n".join(lines)[:-9], "ports")


def test_a_director_is_its_chips(tmp_path):
    subnet = Subnet("4xHDR", 41)
    cores = [subnet.switch(f"MF0;hall_a:MCS8500/S0{n}/U1") for n in (1, 2)]
    slots = ("L01/U1", "L01/U2", "L02/U1")  # The last has no cables yet.
    chips = [subnet.switch(f"MF0;hall_a:MCS8500/{slot}", cores) for slot in slots]
    for rack in (1, 2):
        leaf = subnet.switch(f"MF0;rack{rack}:MQM8700/U1", chips[:2])
        subnet.adapter(f"cn{rack} mlx5_0", leaf)
    topology = topology_of(tmp_path, subnet)
    assert {switch.name: switch.role for switch in topology.switches()} == {
        **dict.fromkeys(("rack1", "rack2"), "leaf"),
        **dict.fromkeys(("hall-a-L01-U1", "hall-a-L01-U2", "hall-a-L02"), "spine"),
        **dict.fromkeys(("hall-a-S01", "hall-a-S02"), "core"),
    }
    assert (len(topology.cables), findings(tmp_path)) == (12, [])


@pytest.mark.parametrize(
    ("name", "role"),
    [("b2-ufma-1", "manager"), ("ubuntu", "cpu"), ("ddn4", "storage"), ("core", "cpu")],
)
def test_a_host_that_is_unlike_the_servers_has_no_gpus(name, role, tmp_path):
    subnet = on_rails(FOUR)
    for label, leaf in zip(FOUR, subnet.leaves[2:], strict=False):
        subnet.adapter(f"{name} {label}", leaf)
    topology = topology_of(tmp_path, subnet)
    assert [host.role for host in topology.hosts()] == ["server"] * 3 + [role]
    assert (topology.intent.gpus, findings(tmp_path)) == (12, [])


def test_a_service_host_with_more_adapters_does_not_set_the_servers_size(tmp_path):
    subnet = on_rails(labels=["mlx5_0"], servers=5)
    for label in FOUR[:2]:
        subnet.adapter(f"zeus {label}", subnet.leaves[0])
    assert (topology_of(tmp_path, subnet).intent.gpus, findings(tmp_path)) == (5, [])


def test_hosts_that_all_have_names_of_other_roles_still_run_jobs(tmp_path):
    subnet = on_rails(labels=["mlx5_0"], servers=0)
    for number in (1, 2):
        subnet.adapter(f"cpu{number}", subnet.leaves[0])
    assert topology_of(tmp_path, subnet).intent.gpus == 2


def test_a_dump_of_switches_alone_verifies(tmp_path):
    topology = topology_of(tmp_path, on_rails(servers=0), {"opensm.conf": "lmc 0\n"})
    assert (len(topology.cables), findings(tmp_path)) == (4, [])


def with_other_nics(labels, others, switch="annex", rate=None, host=None, servers=3, uplinks=2):
    subnet = on_rails(labels)
    leaf = subnet.switch(switch, subnet.spines[:uplinks])
    for server in range(1, servers + 1):
        for label in others:
            subnet.adapter(f"cn{server} {label}", leaf, rate)
    if host:
        subnet.adapter(f"{host} mlx5_0", leaf)
    return subnet


H100 = [f"mlx5_{n}" for n in (0, 3, 4, 5, 6, 9, 10, 11)]
OTHER_NICS = {
    "the switch's name": (FOUR[:2], ["mlx5_2", "mlx5_3"], {"switch": "stor-leaf1"}),
    "a storage host": (("mlx5_0", "mlx5_1", "mlx5_3", "mlx5_4"), ["mlx5_2"], {"host": "nsd1"}),
    "a slower card": (FOUR, ["mlx5_8", "mlx5_9"], {"rate": "4xHDR"}),
    "the catalogue": (H100, ["mlx5_1", "mlx5_7"], {}),
    "one more than the rails": (FOUR, ["mlx5_4"], {}),
    "fewer uplinks": (FOUR, ["mlx5_8", "mlx5_9"], {"uplinks": 1}),
    "only one server has it": (FOUR, ["mlx5_4"], {"servers": 1}),
}


@pytest.mark.parametrize("clue", OTHER_NICS)
def test_a_storage_nic_is_cabled_but_no_rail(clue, tmp_path):
    labels, others, options = OTHER_NICS[clue]
    topology = topology_of(tmp_path, with_other_nics(labels, others, **options))
    found = {port.rdma_device: port.rail for port in topology.devices["cn1"].ports.values()}
    assert found == dict(zip(labels, range(8), strict=False)) | dict.fromkeys(others)
    assert (topology.intent.gpus, findings(tmp_path)) == (3 * len(labels), [])
    assert len(machine(tmp_path).cluster.gpus) == 3 * len(labels)


def test_nccl_is_kept_off_a_storage_nic(tmp_path):
    intent = tmp_path / "out/intent.yaml"
    topology_of(tmp_path, with_other_nics(FOUR, ["mlx5_4"], "storage1"))
    build = build_of(load(intent).model_copy(update={"patches": {}}))
    assert f"NCCL_IB_HCA=={','.join(FOUR)}\n" in build.read("hosts/cn1/nccl.conf")
    assert config_findings(verify_build(build)) == ()


def test_a_record_says_which_nic_serves_a_gpu(tmp_path):
    rows = "".join(f"cn{n},mlx5_0,no\ncn{n},mlx5_2,yes\n" for n in (1, 2, 3))
    subnet = with_other_nics(FOUR[:2], ["mlx5_2"], "storage1")
    topology = topology_of(tmp_path, subnet, {"ports.csv": f"device,port,serves_gpu\n{rows}"})
    assert rails(topology.devices["cn2"]) == {"mlx5_1": 0, "mlx5_2": 1, "mlx5_0": None}


@pytest.mark.parametrize("form", ["dump", "report"])
def test_nameless_adapters_are_hosts_and_a_second_port_is_no_gpu(form, tmp_path):
    subnet = Subnet("4xDDR", 24)
    switch = subnet.switch("Infiniscale-III Mellanox Technologies")
    cards = [subnet.adapter(FACTORY, switch) for _ in range(3)]
    subnet.join(cards[0], switch)
    topology = topology_of(tmp_path, subnet, form=form)
    assert (topology.intent.gpus, len(topology.cables), findings(tmp_path)) == (3, 4, [])


MIXED = {
    "one counted": (FOUR, {"cn2 mlx5_2": "cn2 HCA-3"}),
    "a whole server": (FOUR, {f"cn1 mlx5_{n}": f"cn1 HCA-{n + 1}" for n in range(4)}),
    "counted as text": (H100, {"cn2 mlx5_10": "cn2 HCA-3", "cn2 mlx5_3": "cn2 HCA-6"}),
    "by its PCI address": (FOUR, {"cn3 mlx5_3": "cn3 ibp193s0"}),
    "no label": (FOUR, {"cn3 mlx5_0": "cn3.example.org"}),
    "from the factory": (FOUR, {"cn2 mlx5_1": FACTORY}),
}


@pytest.mark.parametrize("style", MIXED)
def test_mixed_adapter_names_give_the_same_rails(style, tmp_path):
    labels, named = MIXED[style]
    mixed = topology_of(tmp_path, on_rails(labels, named=named))
    assert shape(mixed) == shape(topology_of(tmp_path / "plain", on_rails(labels)))
    assert findings(tmp_path) == []


def test_mixed_names_do_not_hide_swapped_cables(tmp_path):
    swapped = {"cn2 mlx5_0": "cn2 HCA-2", "cn2 mlx5_1": "cn2 mlx5_0"}
    topology_of(tmp_path, on_rails(named=swapped))
    assert findings(tmp_path) == [("rails", "cn2")]


def test_the_sites_own_lists_name_nameless_nodes(tmp_path):
    subnet = on_rails(servers=2)
    cards = [subnet.adapter(FACTORY, leaf) for leaf in subnet.leaves]
    spare = subnet.switch("Quantum-2 Mellanox Technologies", subnet.spines)
    rows = "".join(f"cn7,mlx5_{n},{card.port_guid(1):#x}\n" for n, card in enumerate(cards))
    files = {"ib-node-name-map": f'{spare.guid:#x} "edge9"\n', "n.csv": f"device,port,guid\n{rows}"}
    devices = topology_of(tmp_path, subnet, files).devices
    assert (rails(devices["cn7"]), devices["edge9"].role) == ({"mlx5_0": 0, "mlx5_1": 1}, "leaf")


@pytest.mark.slow
def test_a_dump_alone_verifies_and_simulates_with_assumed_routing(tmp_path):
    write(tmp_path / "saved", {"dump.txt": on_rails().dump()})
    first_look = fabricgen("verify", "saved", cwd=tmp_path)
    assert first_look.returncode == 0
    assert "routing is assumed to be up/down" in first_look.stdout
    assert "Not verified" in first_look.stdout
    assert fabricgen("import", "saved", "-o", "site", cwd=tmp_path).returncode == 0
    run = fabricgen("simulate", "site", "--sizes", "1M", "--json", cwd=tmp_path)
    assert json.loads(run.stdout)["results"][0]["busbw_gb_s"] > 0
    assert "the routing is assumed: adaptive" in run.stdout


@pytest.mark.parametrize("options", ["sm_priority 3\n", "routing_engine updn\nqos FALSE\n"])
def test_a_manager_without_qos_is_no_error(options, tmp_path):
    topology = topology_of(tmp_path, on_rails(), {"opensm.conf": options})
    assert topology.intent.infiniband.service_level == 0
    assert verdict(tmp_path).ok


def test_a_level_without_a_lane_is_a_sites_own_choice(tmp_path):
    files = {f"cn{n}/nccl.conf": "NCCL_IB_SL=2\n" for n in (1, 2, 3)}
    topology = topology_of(tmp_path, on_rails(), {"opensm.conf": "lmc 0\n", **files})
    assert topology.intent.infiniband.service_level == 2
    found = {f.severity for f in verdict(tmp_path).findings if f.check == "service-levels"}
    assert found == {"warning"}


def test_a_first_look_names_the_dump_for_a_slow_link(tmp_path):
    subnet = on_rails()
    subnet.slow("cn1 mlx5_0", "2xNDR")
    found = verify_saved(write(tmp_path, {"net.txt": subnet.dump()}), None, no_progress)
    assert [(f.check, f.file) for f in config_findings(found)] == [("link-rates", "net.txt")]


@pytest.mark.parametrize(
    ("name", "message"), [("gpu009", "no device"), ("leaf01", "no cabled host")]
)
def test_a_manager_must_be_a_host(name, message):
    with pytest.raises(InputError, match=message):
        built(small({"type": "infiniband"}, infiniband={"managers": name}))


def test_a_file_that_was_not_saved_skips_only_its_checks(tmp_path):
    options = "routing_engine updn\nroot_guid_file /etc/opensm/spines.txt\n"
    topology_of(tmp_path, on_rails(), {"opensm.conf": options})
    found = statuses(tmp_path)
    assert findings(tmp_path) == []
    assert [found[check] for check in ("root-guids", "credit-loops", "partitions")] == [
        *("skipped", "skipped", "passed")
    ]


def test_the_manager_runs_where_its_guid_is(tmp_path):
    subnet = on_rails()
    options = f"guid {subnet.nodes['cn3 mlx5_1'].port_guid(1):#x}\n"
    assert topology_of(tmp_path, subnet, {"opensm.conf": options}).subnet_managers == ("cn3",)
    assert verdict(tmp_path).ok


@needs_opensm
@needs_programs("ibnetdiscover")
@pytest.mark.slow
def test_each_form_of_the_real_program_gives_the_built_fabric(tmp_path):
    build = built(small({"type": "infiniband"}, server="dgx-a100", gpus=16))
    write(tmp_path, {"names": f'{build.topology.devices["spine01"].guid:#x} "spine01"\n'})
    forms = ([], ["-p"], ["-g"], ["--full"], ["-s", "-m"], ["--node-name-map", "names"])
    with managed(build, tmp_path) as subnet:
        dumps = [subnet.run("ibnetdiscover", *options) for options in forms]

    def cables(topology):
        return {(c.a.device, c.a.guid, c.a.rail, c.b.name, c.b.speed_gbps) for c in topology.cables}

    for number, dump in enumerate(dumps):
        found = imported(tmp_path / str(number), {"dump": dump}).topology
        assert cables(found) == cables(build.topology), forms[number]
        assert list(found.switch_models) == ["qm8700"]
