"""`fabricgen nics`, on what the real lspci prints for made-up servers."""

import subprocess
from itertools import count

import pytest
import yaml

from fabricgen import api
from fabricgen.errors import InputError
from tests.support import in_process, needs_programs

pytestmark = needs_programs("lspci")

BRIDGE, H100, MI300X = ("0604", "1000:c030"), ("0302", "10de:2330"), ("1200", "1002:74a1")
CX7, CX8, POLLARA = ("0207", "15b3:1021"), ("0200", "15b3:1023"), ("0200", "1dd8:1002")


def lspci(folder, *roots, flags="-DnnPP"):
    """A tree is a list of what a PCIe switch has below it: other trees, or a card's functions."""
    buses, dump = count(1), []

    def add(address, kind, id, secondary=0, last=0):
        config = bytearray(64)
        config[0:4] = b"".join(bytes.fromhex(part)[::-1] for part in id.split(":"))
        config[10:12] = bytes.fromhex(kind)[::-1]
        if secondary:
            config[14], config[24:27] = 1, bytes([int(address[:2], 16), secondary, last])
        rows = (f"{n:02x}: {config[n : n + 16].hex(' ')}\n" for n in range(0, 64, 16))
        dump.append(f"{address} device\n{''.join(rows)}\n")

    def plug(bus, slot, below):
        last = secondary = next(buses)
        if isinstance(below, list):
            for number, child in enumerate(below):
                last = plug(secondary, number, child)
        else:
            for function, device in enumerate(below):
                add(f"{secondary:02x}:00.{function}", *device)
        add(f"{bus:02x}:{slot:02x}.0", *BRIDGE, secondary, last)
        return last

    for slot, root in enumerate(roots):
        plug(0, slot, root)
    (folder / "dump").write_text("".join(dump))
    return subprocess.check_output(["lspci", "-F", folder / "dump", flags], text=True)


def intent(nic="connectx-7", gpu="h100", fabric="roce", **keys):
    server = {"id": "box", "source": "made up", "gpus": 2, "gpu": gpu, "nics": [nic]}
    return {"gpus": 6, "server": "box", "catalogue": {"servers": [server]}, "fabric": fabric} | keys


def matched(folder, text, data=None, **options):
    (folder / "gpu001.txt").write_text(text)
    return api.nics(data or intent(), folder / "gpu001.txt", **options)


def column(result, key="pci", host="gpu001"):
    ports = yaml.safe_load(result.inventory)["ports"] or []
    return [port.get(key) for port in ports if port["device"] == host]


def test_each_rail_gets_the_card_beside_its_gpu_and_not_the_storage_card(tmp_path):
    text = lspci(tmp_path, (CX7,), [[(CX7,), (H100,)], (CX7,)], [(H100,), (CX7,)])
    result = matched(tmp_path, text)
    assert (result.ok, column(result)) == (True, ["0000:04:00.0", "0000:09:00.0"])
    assert result.notes == ("Still placeholders: gpu002, gpu003.",)


def test_a_dual_port_card_on_the_same_switch_is_the_front_end(tmp_path):
    text = lspci(tmp_path, [(CX7, CX7), (CX7,), (H100,)], [(CX7,), (H100,)])
    assert column(matched(tmp_path, text)) == ["0000:03:00.0", "0000:06:00.0"]


def test_two_cards_that_are_equally_near_are_named_and_not_guessed(tmp_path):
    text = lspci(tmp_path, [(CX7,), (CX7,), (H100,)], [(CX7,), (H100,)])
    result = matched(tmp_path, text, output=tmp_path / "nics.yaml")
    assert not result.ok
    assert "3 cards (0000:02:00.0, 0000:03:00.0, 0000:06:00.0) for 2 NICs" in result.notes[0]
    assert not (tmp_path / "nics.yaml").exists()
    kept = "".join(line for line in text.splitlines(keepends=True) if "02:00.0 " not in line)
    assert column(matched(tmp_path, kept)) == ["0000:03:00.0", "0000:06:00.0"]


@pytest.mark.parametrize("flags", ["-DnnPP", "-nPP", "-nn", "-Dn", "-vnnPP"])
def test_other_flags_of_lspci_give_the_same_cards(flags, tmp_path):
    text = lspci(tmp_path, [[(POLLARA,)], (MI300X,)], [[(POLLARA,)], (MI300X,)], flags=flags)
    result = matched(tmp_path, f"root@gpu001:~# lspci\n{text}", intent("pollara-400", "mi300x"))
    assert column(result) == ["0000:03:00.0", "0000:07:00.0"]
    assert ("order of their addresses" in result.notes[0]) == ("PP" not in flags)


def test_the_ports_of_a_card_that_is_not_split_yet_are_its_next_functions(tmp_path):
    text = lspci(tmp_path, [(CX8,), (H100,)], [(CX8,), (H100,)])
    addresses = column(matched(tmp_path, text, intent("connectx-8")))
    assert addresses == ["0000:02:00.0", "0000:02:00.1", "0000:05:00.0", "0000:05:00.1"]


def names(*devices):
    lines = []
    for bus, interface, rdma in devices:
        folder = f"../../devices/pci0000:00/0000:{bus:02x}:00.0"
        lines.append(
            f"lrwxrwxrwx 1 root root 0 May 1 10:00 {interface} -> {folder}/net/{interface}"
        )
        lines.append(f"lrwxrwxrwx 1 root root 0 May 1 10:00 {rdma} -> {folder}/infiniband/{rdma}")
        lines.append(f"/sys/class/net/{interface}/address:02:00:00:00:00:{bus:02x}")
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("devices", "rdma_devices"),
    [
        ([(2, "rail1", "mlx5_1"), (5, "rail0", "mlx5_0")], ["mlx5_0", "mlx5_1"]),
        ([(2, "rail1", "mlx5_0"), (5, "rail0", "mlx5_2")], ["mlx5_rail0", "mlx5_rail1"]),
    ],
)
def test_a_running_server_keeps_the_names_that_it_has_as_planned(devices, rdma_devices, tmp_path):
    text = lspci(tmp_path, [(CX7,), (H100,)], [(CX7,), (H100,)]) + names(*devices)
    result = matched(tmp_path, text)
    assert column(result, "mac") == ["02:00:00:00:00:05", "02:00:00:00:00:02"]
    host = api.expand(intent(inventory=yaml.safe_load(result.inventory))).devices["gpu001"]
    assert [port.rdma_device for port in host.ports.values()] == rdma_devices


def test_one_servers_output_serves_all_of_its_model_and_a_later_run_loses_nothing(tmp_path):
    text = lspci(tmp_path, [(CX7,), (H100,)], [(CX7,), (H100,)])
    (tmp_path / "saved").mkdir()
    (tmp_path / "saved/GPU001.example.net.log").write_text(text + names((2, "eth0", "mlx5_0")))
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump(intent()))
    run = in_process("nics", "pod.yaml", "saved", "--alike", cwd=tmp_path)
    assert (run.returncode, run.stdout[:38]) == (0, "Wrote 6 ports of 3 servers to nics.yam")
    (tmp_path / "pod.yaml").write_text(yaml.safe_dump(intent(inventory="nics.yaml")))
    build = api.build(tmp_path / "pod.yaml")
    assert build.placeholders == []
    assert next(c.status for c in api.verify(build).checks if c.id == "nic-setup") == "passed"

    before = (tmp_path / "nics.yaml").read_text()
    assert in_process("nics", "pod.yaml", "saved", cwd=tmp_path).returncode == 2
    assert in_process("nics", "pod.yaml", "saved", "--force", cwd=tmp_path).returncode == 0
    assert (tmp_path / "nics.yaml").read_text() == before


def test_a_server_with_other_nics_is_not_matched(tmp_path):
    result = matched(tmp_path, lspci(tmp_path, [(CX8,), (H100,)], [(CX8,), (H100,)]))
    assert (result.exit_code, "no NVIDIA ConnectX-7" in result.notes[0]) == (1, True)


def test_bad_input_names_the_file_and_the_command_to_run(tmp_path):
    with pytest.raises(InputError, match=r"gpu001.txt:1: .*no ids(.|\n)*lspci -DnnPP"):
        matched(tmp_path, lspci(tmp_path, (CX7,), flags="-D"))
    with pytest.raises(InputError, match="no output of lspci"):
        matched(tmp_path, "bash: lspci: command not found\n")
    with pytest.raises(InputError, match="its own file"):
        matched(tmp_path, lspci(tmp_path, (CX7,)) + lspci(tmp_path, (H100,)))
    (tmp_path / "other.txt").write_text(lspci(tmp_path, (CX7,)))
    with pytest.raises(InputError, match=r"as in gpu001\.txt"):
        api.nics(intent(), tmp_path / "other.txt")
    with pytest.raises(InputError, match="no management addresses"):
        api.nics(intent())
