"""Importing InfiniBand: its switches have no configs, so a dump or a cable list names them."""

import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from fabricgen.adopt.discovery import Discovery, Facts, Node, ReportedLink, name_key
from fabricgen.adopt.importer import Importer, OwnKeys
from fabricgen.adopt.panel import Panel, blank_model
from fabricgen.adopt.saved import Evidence, FileKind, InputFile, Recognition
from fabricgen.formats.ibnetdiscover import looks_like_ibnetdiscover, parse_node_name_map
from fabricgen.intent.catalogue.hardware import SwitchModel
from fabricgen.platforms.infiniband.importer import dump, hardware, hosts, manager
from fabricgen.platforms.infiniband.profile import PROFILE
from fabricgen.topology.model import Role
from fabricgen.topology.shared_files import FILE_NAME

_MANAGER_FILE = re.compile(r"(opensm|partitions|root_guids?|qos-policy)[\w-]*\.conf")
_GUID_LIST = re.compile(r"\s*+(0x[0-9a-fA-F]{8,16}\s*+)++")
"""The roots, or ftree's compute nodes, in a file of any name."""


class InfinibandImporter(Importer):
    """Reads the output of `ibnetdiscover`, and the subnet manager's files."""

    what_to_save = "the output of ibnetdiscover"
    usual_names = "ibnetdiscover"
    planned_files = r"infiniband/(ibsim.*|ibdiagnet/.*|node-name-map)"
    shared_folder = manager.FOLDER

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Know the manager's files by their names or their GUIDs, and a dump by its nodes."""
        if _MANAGER_FILE.fullmatch(path.name):
            return Recognition(path.name, Evidence.NAME)
        if looks_like_ibnetdiscover(text):
            return Recognition(path.name, Evidence.STRUCTURE, FileKind.DISCOVERED_LINKS)
        is_list = _is_name_map(path.name, text) or _GUID_LIST.fullmatch(re.sub("#.*", "", text))
        if is_list and FILE_NAME.fullmatch(path.name):
            return Recognition(path.name, Evidence.STRUCTURE)
        return None

    def clean(self, name: str, text: str, location: Path) -> str:
        """Keep the text as it is."""
        return text

    def read_links(self, discovery: Discovery, saved: InputFile) -> list[ReportedLink]:
        """Read the output of `ibnetdiscover`, with the names of the folder's node name map."""
        maps = (each.text for each in discovery.saved if _is_name_map(each.name, each.text))
        return dump.read_links(discovery, saved, "\n".join(maps))

    def add_devices(self, discovery: Discovery, links: list[ReportedLink]) -> None:
        """Without any switch's config, a device whose ports are all like `P1` is a switch."""
        if any(path.startswith("configs/") for path in discovery.files):
            return
        ends = [end for link in links for end in (link.near, link.far)]
        hosts = {name_key(end.device) for end in ends if not re.fullmatch(r"[Pp]\d+", end.port)}
        for end in ends:
            if name_key(end.device) not in hosts:
                discovery.add(end.device).os = PROFILE.name

    def adjust_hosts(self, discovery: Discovery) -> None:
        """Tell managers, storage hosts and storage NICs from the GPUs' own, and name the cards."""
        hardware.take_dumped_speeds(discovery)
        hosts.settle_roles(discovery)
        manager.mark_managers(discovery)
        hosts.mark_other_nics(discovery)
        hardware.identify_nics(discovery, hosts.in_series(discovery.hosts()))

    def adjust_roles(self, discovery: Discovery) -> None:
        """A director's leaf module that has no cables yet is in the tier of its other ones."""
        modules = [switch for switch in discovery.switches() if "module" in switch.facts]
        tiers = list(Role)
        for switch in modules:
            alike = (
                each.role for each in modules if each.facts["module"] == switch.facts["module"]
            )
            is_idle = all(peer in modules for peer in discovery.peers(switch))
            if is_idle and not discovery.stated(switch, "role"):
                switch.role = min(alike, key=tiers.index)

    def model_name(self, switch: Node) -> str:
        """A dump gives a switch's generation, such as NDR, and its number of ports."""
        return hardware.generation_of(switch)

    def is_called(self, model: SwitchModel, name: str) -> bool:
        """Return whether the model is of this generation."""
        return hardware.is_of_generation(model, name)

    def panel(self, switch: Node, model: SwitchModel) -> Panel:
        """All cages have one split, which the number of ports shows, or else their speed."""
        if count := hardware.port_count(switch):
            # A switch counts one more port for its SHARP engine.
            splits = [split for split in model.splits if count - model.cages * split in (0, 1)]
        else:
            fastest_gbps = max(switch.port_speeds_gbps().values())
            splits = [split for split in model.splits if split * fastest_gbps <= model.cage_gbps]
            splits.sort(reverse=True)
        return _panel(switch, splits[0]) if splits else {}

    def unlisted_panel(self, switch: Node) -> Panel:
        """Count each port as a cage."""
        return _panel(switch, 1)

    def unlisted_keys(self, panels: Mapping[Node, Panel], speeds_gbps: set[int]) -> Facts:
        """Return its ports, lanes and latency."""
        return hardware.unlisted_switch_keys(panels)

    def own_keys(self, discovery: Discovery) -> OwnKeys:
        """Return the routing engine, the service level and the tenants."""
        keys = manager.settings(discovery)
        keys.sections["tenants"] = manager.partition_tenants(discovery)
        return keys


def _is_name_map(name: str, text: str) -> bool:
    return "map" in name.lower() and bool(parse_node_name_map(text))


def _panel(switch: Node, split: int) -> Panel:
    model = blank_model()  # A port's number gives its place on every model alike.
    return {
        name: position
        for name in switch.port_names()
        if (position := PROFILE.port_position(model, name, split))
    }


IMPORTER: Importer = InfinibandImporter()
