"""Each manager's opensm.conf, with the files that it names."""

import re
from collections.abc import Callable
from dataclasses import replace
from posixpath import basename
from typing import Any, TypeVar, cast

from fabricgen.buildfolder.read import Build
from fabricgen.network.location import Location
from fabricgen.network.model import Network
from fabricgen.network.parsing.files import DeviceFiles, password_digest, quoted
from fabricgen.network.subnet import DEFAULT_PREFIX, DROP_LANE, Manager, Partition, Subnet
from fabricgen.platforms.infiniband.parser.options import KEYS, Options
from fabricgen.platforms.infiniband.parser.partitions import PartitionReader, open_subnet
from fabricgen.platforms.infiniband.parser.qospolicy import read_qos_policy
from fabricgen.topology.cabling.subnets import planned_subnets

FOLDER = "infiniband"
_LANES_OF_CODE = {1: 1, 2: 2, 3: 4, 4: 8, 5: 15}
_DEFAULT_SL_TO_VL = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7"
_DEFAULT_ARBITRATION = {
    "vlarb_high": "0:4",
    "vlarb_low": ",".join(f"{lane}:4" for lane in range(1, 15)),
}
_DEFAULT_FILES = {"partition_config_file": "partitions.conf", "qos_policy_file": "qos-policy.conf"}
ContentT = TypeVar("ContentT")
Locations = dict[str | int, Location]


def parse_infiniband(build: Build, network: Network) -> None:
    """Give the network its subnet, from the files of each master and standby."""
    reader = _Reader(build, network)
    managers = []
    for subnet in planned_subnets(build.topology):
        for standby, (file, port) in enumerate(
            zip(subnet.manager_files, subnet.manager_ports, strict=False)
        ):
            files = DeviceFiles(port.device, FOLDER, build, [], network.issues)
            # An imported fabric may come without its manager's files.
            expected = files.path(file) in build.manifest.files
            text = files.text(file) if expected else files.optional_text(file)
            if text is not None:
                options = Options(files, file, text)
                managers.append(
                    Manager(
                        subnet.number,
                        bool(standby),
                        port.device,
                        options.number("guid") or None,
                        options.number("sm_priority"),
                        reader.settings(files, options),
                    )
                )
    if managers:
        network.subnet = replace(managers[0].settings, managers=managers)


class _Reader:
    """Managers share files, each of which is read and complained of once."""

    def __init__(self, build: Build, network: Network) -> None:
        self._ports = frozenset(
            port.guid for box in network.boxes.values() for port in box.nic_ports if port.guid
        )
        self._slowest_gbps = min((link.speed_gbps for link in network.links), default=0)
        self._read: dict[tuple[str, str], tuple[Any, bool]] = {}

    def settings(self, files: DeviceFiles, options: Options) -> Subnet:
        """Return what a manager with these options would program."""
        engines = tuple(options.values.get("routing_engine", "minhop").replace(",", " ").split())
        adapts = engines[0].startswith("ar_") and options.number("ar_mode", 1) != 0
        mask = options.number("ar_sl_mask", 0xFFFF) if adapts else 0
        no_roots: tuple[frozenset[int], Locations] = (frozenset(), {})
        roots, root_places = self._named(files, options, "root_guid_file", _roots) or no_roots
        partitions, member_places = self._named(
            files, options, "partition_config_file", self._partitions
        ) or (open_subnet(self._ports, options.locations[""]), {})
        if options.is_on("sm_inactive"):
            message = "this manager is inactive, so it never brings the subnet up"
            files.report("platform", options.locations["sm_inactive"], message, "remove the line")
        subnet = Subnet(
            routing_engines=engines,
            root_guids=roots,
            partitions=partitions,
            adaptive_service_levels=frozenset(sl for sl in range(16) if mask >> sl & 1),
            sharp=options.number("sharp_enabled") == 2,
            prefix=options.number("subnet_prefix", DEFAULT_PREFIX),
            lmc=options.number("lmc"),
            connects_roots=options.is_on("connect_roots"),
            enforces_partitions=options.values.get("part_enforce") != "off"
            and not options.is_on("no_partition_enforcement"),
            names_root_file="root_guid_file" in options.values,
            keys_digest=password_digest(str([options.key(key) for key in KEYS])),
            open_keys=options.open_keys(),
            lacking_protections=options.lacking_protections(),
            locations=options.locations | member_places | root_places,
        )
        if options.is_on("qos"):
            _read_lanes(options, subnet)
            subnet.locations["policy"] = Location(files.path(_file_of(options, "qos_policy_file")))
            subnet.policy_levels = (
                self._named(files, options, "qos_policy_file", read_qos_policy) or {}
            )
        subnet.spoiled = frozenset(options.spoiled)
        return subnet

    def _named(
        self,
        files: DeviceFiles,
        options: Options,
        option: str,
        read: Callable[[DeviceFiles, str, str], ContentT],
    ) -> ContentT | None:
        file = _file_of(options, option)
        if (option, file) not in self._read:
            known = len(files.issues)
            text = files.optional_text(file) if file.strip(".") else None
            if text is None and option in options.values and len(files.issues) == known:
                message = (
                    f"{option} names {quoted(file)}, which is missing; OpenSM starts without it"
                )
                fix = "restore the file, or correct the name"
                files.report("reference", options.locations[option], message, fix)
            content = None if text is None else read(files, file, text)
            self._read[option, file] = content, len(files.issues) > known
        found, spoiled = self._read[option, file]
        if spoiled:
            options.spoiled.add(option)
        return cast(ContentT | None, found)

    def _partitions(
        self, files: DeviceFiles, file: str, text: str
    ) -> tuple[list[Partition], Locations]:
        reader = PartitionReader(files, self._ports, self._slowest_gbps)
        return reader.read(file, text), reader.locations


def _file_of(options: Options, option: str) -> str:
    """All files are installed in one folder, so only the last part of a path counts."""
    return basename(options.values.get(option, _DEFAULT_FILES.get(option, "")))


def _roots(files: DeviceFiles, file: str, text: str) -> tuple[frozenset[int], Locations]:
    locations: Locations = {"roots": Location(files.path(file))}
    guids = set()
    for number, line in enumerate(text.split("\n"), 1):
        words, location = line.partition("#")[0].split(), Location(files.path(file), number)
        if words and re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", words[0]):
            guids.add(int(words[0], 16))
            locations[int(words[0], 16)] = location
        elif words:
            message = (
                f"{quoted(line)} is no GUID, so OpenSM leaves out this root and those after it"
            )
            files.report("syntax", location, message, "write one 0x GUID on each line")
            break
    return frozenset(guids), locations


def _read_lanes(options: Options, subnet: Subnet) -> None:
    subnet.qos_options = {
        name: value
        for name, value in options.values.items()
        if name.startswith("qos_") and name != "qos_policy_file"
    }
    subnet.data_lanes = _LANES_OF_CODE[options.number("max_op_vls", 5)]

    def lanes(ports: str) -> tuple[int, ...]:
        """OpenSM folds a lane that the port does not run onto one that it does."""
        written = [
            int(n, 0) for n in (options.of_ports(ports, "sl2vl") or _DEFAULT_SL_TO_VL).split(",")
        ]
        return tuple(n if n == DROP_LANE else n % subnet.data_lanes for n in written)

    subnet.sl_to_vl, subnet.host_sl_to_vl = lanes("swe"), lanes("ca")
    weights = []
    for ports in ("swe", "ca"):
        totals = dict.fromkeys(range(subnet.data_lanes), 0)
        for table, default in _DEFAULT_ARBITRATION.items():
            for entry in (options.of_ports(ports, table) or default).split(","):
                lane, weight = map(int, entry.split(":"))
                totals[lane % subnet.data_lanes] += weight
        weights.append(totals)
    subnet.lane_weights = {lane: min(w[lane] for w in weights) for lane in weights[0]}
