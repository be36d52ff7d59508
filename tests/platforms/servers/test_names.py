"""Which names are real, and the udev rules that give them, under the real udevadm."""

import re
import subprocess

import pytest
import yaml

from fabricgen import api
from fabricgen.deploy.changes.change import Impact
from fabricgen.deploy.changes.targets import build_targets
from fabricgen.errors import InputError
from fabricgen.platforms.linux.dialect import DIALECT
from fabricgen.topology.nodelink import from_json, to_json
from tests.platforms.servers.server import FRONT_END, RAILS, Server, intent_for
from tests.platforms.servers.tools import write
from tests.support import needs_programs, needs_root
from tests.verify.seeding import built, small


def with_ports(*ports, **keys):
    return small(inventory={"ports": [{"device": "gpu001", **port} for port in ports]}, **keys)


@pytest.mark.parametrize(
    ("intent", "is_guess"),
    [
        (small(), False),
        (small({"type": "infiniband"}), False),
        (small(server="mi300x"), True),
        (small(server="dgx-a100"), True),
        (small(server="dgx-b200"), True),  # Its ports are `assumed`.
        (small({"type": "spectrum-x"}), True),
        (small({"planes": 2}), True),
        (with_ports({"port": "eth9", "planned_port": "enp24s0np0"}), True),
        (with_ports({"port": "eth9", "planned_port": "enp24s0np0", "rdma_device": "x0"}), False),
        (with_ports({"port": "eth9", "planned_port": "enp24s0np0", "pci": "19:00.0"}), False),
    ],
    ids=lambda _: "",
)
def test_a_name_that_nothing_confirms_is_a_placeholder(intent, is_guess):
    build = built(intent)
    assert ("gpu001" in build.guessed_names) == is_guess
    assert ("PLACEHOLDER" in build.read("hosts/gpu001/netplan.yaml")) == is_guess
    assert api.verify(build).verified


def test_push_refuses_placeholders_on_the_servers_that_it_would_change(tmp_path):
    intent = yaml.safe_load(small(server="mi300x"))
    result = api.build(intent, tmp_path / "build")
    assert any("fabricgen nics" in note for note in result.notes)

    def refusals(limit):  # No device has an address, so nothing is contacted.
        return " ".join(api.push(result.folder, limit=limit).refusals)

    assert "placeholders for the NICs' names on gpu002." in refusals("gpu002")
    assert "placeholders" not in refusals("switches")


def test_a_card_at_another_address_than_the_catalogues_gets_a_name_that_no_other_card_has():
    moved, same = {"port": "enp24s0np0", "pci": "19:00.0"}, {"port": "enp64s0np0", "pci": "40:00.0"}
    nccl_conf = built(with_ports(moved, same)).read("hosts/gpu001/nccl.conf")
    assert "NCCL_IB_HCA==mlx5_enp24s0np0,mlx5_3," in nccl_conf


def test_a_renamed_port_does_not_take_the_catalogues_address():
    build = built(with_ports({"port": "eth9", "planned_port": "enp24s0np0", "rdma_device": "x0"}))
    rules = build.read("hosts/gpu001/nic-names.rules")
    assert "0000:18:00.0" not in rules
    assert 'KERNELS=="0000:40:00.0", NAME="enp64s0np0"' in rules


@pytest.mark.parametrize(
    "written", ["0000:3B:00.0", "3b:00.0", "00000000:3B:00.0", "pci@0000:3b:00.0"]
)
def test_a_pci_address_is_taken_as_tools_print_it_and_is_stored(written):
    topology = built(with_ports({"port": "enp24s0np0", "pci": written})).topology
    assert from_json(to_json(topology)).devices["gpu001"].ports["enp24s0np0"].pci == "0000:3b:00.0"


@pytest.mark.parametrize(
    ("port", "cause"),
    [
        ({"pci": '18:00.0", RUN+="x'}, "is not a PCI address"),
        ({"pci": "40:00.0"}, "duplicate PCI address"),
        ({"pci": "18:00.0", "rdma_device": "mlx5_3"}, "duplicate RDMA device"),
        ({"rdma_device": "mlx5_3"}, None),  # The first release built this.
    ],
)
def test_addresses_that_cannot_work_are_refused(port, cause):
    intent = with_ports({"port": "enp24s0np0", **port})
    if cause is None:
        assert not api.verify(built(intent)).ok
        return
    with pytest.raises(InputError, match=cause):
        built(intent)


def udev(server, device):
    """Run the build's rules on one device of the tree, in namespaces of our own."""
    for folder in (server.root / "sys/devices").glob("*/*/*/"):
        uevent(folder, server.root / "sys/bus/pci")
        if not (folder / "driver").is_symlink():
            (folder / "driver").symlink_to("../../../../bus/pci/drivers/mlx5_core")
        for kind in ("net", "infiniband"):
            for child in (folder / kind).iterdir():
                uevent(child, server.root / "sys/class" / kind)
    rules = server.root / "rules.d"
    rules.mkdir(exist_ok=True)
    (rules / "70-fabricgen.rules").write_text(server.build.read("hosts/gpu001/nic-names.rules"))
    name = device.name
    script = f"""
        ip link add {name} index 7 type veth peer name peer
        mount -t tmpfs none /run
        mount --bind {server.root}/sys /sys
        mount --bind {rules} /etc/udev/rules.d
        SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test --action=add /{device.relative_to(server.root)}
        ip -o link show | cut -d' ' -f1,2
    """
    command = ["unshare", "--mount", "--net", "sh", "-ec", script]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not re.search(r"70-fabricgen.rules:\d+ (Invalid|The line)", result.stderr)
    interface = re.search(r"^7: (\S+)@", result.stdout, re.M)[1]
    return interface, re.findall(r"^run: '/bin/sh -c '(.*)''$", result.stdout, re.M)


def uevent(folder, subsystem):
    is_interface = subsystem.name == "net"
    (folder / "uevent").write_text(f"INTERFACE={folder.name}\nIFINDEX=7\n" if is_interface else "")
    if not (folder / "subsystem").is_symlink():
        (folder / "subsystem").symlink_to(subsystem)


@needs_root
@needs_programs("udevadm", "unshare", "ip")
def test_udev_names_the_fabrics_ports_and_no_others(tmp_path):
    ports = [
        {"device": "gpu001", "port": "rail0", "pci": RAILS[0]},
        {"device": "gpu001", "port": "rail1", "mac": "02:00:00:00:40:00"},
    ]
    server = Server(
        tmp_path, intent_for("connectx-7", {"type": "roce"}, inventory={"ports": ports})
    )
    server.prepared()
    front_end = server.names(FRONT_END)
    names = []
    for card in (*RAILS, FRONT_END):
        folder = (tmp_path / "sys/bus/pci/devices" / card).resolve()
        interface, rdma = server.names(card)
        new_interface, _ = udev(server, folder / "net" / interface)
        _, commands = udev(server, folder / "infiniband" / rdma)
        # rdma-core's rule comes first, and renames the device before udev runs these.
        server.shell(f"rdma dev set {rdma} name rocep{card[5:7]}s0")
        for command in commands:
            server.shell(command.replace("/sys/", f"{tmp_path}/sys/"))
        names.append((new_interface, server.names(card)[1]))
    assert names == [("rail0", "mlx5_rail0"), ("rail1", "mlx5_rail1"), (front_end[0], "rocep29s0")]


def test_an_import_keeps_the_addresses_and_reads_rccl_conf(tmp_path):
    ports = [{"port": f"rail{n}", "pci": f"{n + 1}9:00.0"} for n in range(8)]
    build = built(with_ports(*ports, server="mi300x", nccl={"split_messages": True}))
    for path in build.manifest.files:
        if path.startswith(("configs/", "hosts/gpu", "cabling.csv")):
            write(tmp_path / "site" / path.replace("nic-names", "70-fabricgen"), build.read(path))
    api.import_fabric(tmp_path / "site", tmp_path / "out")
    assert api.verify(tmp_path / "out").verified
    again = api.build(tmp_path / "out/intent.yaml")
    for file in ("nic-names.rules", "rccl.conf"):
        assert again.read(f"hosts/gpu001/{file}") == build.read(f"hosts/gpu001/{file}")


def test_a_rename_without_its_netplan_is_an_outage():
    def files(intent):
        return build_targets(built(intent), ["gpu001"])[0].built_files(built(intent))

    running = files(small())
    renamed = files(with_ports({"port": "eth9", "planned_port": "enp24s0np0", "pci": "18:00.0"}))
    assert DIALECT.compare(running, DIALECT.only_qos(running, renamed)).impact is Impact.OUTAGE
    other_class = DIALECT.only_qos(running, files(small(qos={"roce_dscp": 24})))
    assert DIALECT.compare(running, other_class).impact is Impact.INTERRUPTS
