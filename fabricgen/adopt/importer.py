"""What the `importer` part of a platform exports, as `IMPORTER`, and how `import` finds it.

An importer subclasses `Importer`. Most switch OSes need only two methods:

    class ToyImporter(Importer):
        def recognise(self, path, text):
            return Recognition("toy.conf", Evidence.KEYWORD) if "toyos" in text else None

        def identity(self, files):
            return Identity(hostname=...)

The rest of the config is read by the platform's parser, and its ports are placed by its profile.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Protocol

from fabricgen import registry
from fabricgen.adopt.discovery import Discovery, Facts, Node, ReportedLink
from fabricgen.adopt.identity import Identity
from fabricgen.adopt.panel import Panel, blank_model, panel_by_names
from fabricgen.adopt.saved import InputFile, LabNodeSetup, Recognition, without_prompts
from fabricgen.intent.catalogue.hardware import SwitchModel


@dataclass(slots=True, kw_only=True)
class OwnKeys:
    """The parts of the intent that only a platform can infer."""

    fabric: Facts = field(default_factory=dict)
    """Keys of `fabric`."""
    sections: Facts = field(default_factory=dict)
    """Top-level keys. They replace what was inferred from the vendor-neutral model."""


class Importer(Protocol):
    """Reads what one platform's saved files say beyond its parser's model."""

    what_to_save: str = ""
    """The files that a user must save, for the message when a folder has none."""
    usual_names: str = ""
    """A regular expression found in the names of its files. If such a file cannot be read, the
    import stops instead of going on without it."""
    name_words: tuple[str, ...] = ()
    """Regular expressions for words in a file's name that are no part of the device's name."""
    planned_files: str = ""
    """A regular expression for the paths in a build that hold its plan and are no configs."""
    companion_files: tuple[str, ...] = ()
    """Files that are kept beside a switch's config, besides those of its profile."""
    shared_folder: str = ""
    """Where a build holds its configs, if they belong to the whole fabric and not to a device."""
    encrypted_mark: str = ""
    """How an encrypted secret starts, if its parser tells one by that."""
    neighbor_table: str = ""
    """What its config calls the source of `Identity.planned_neighbors`."""
    length_table: str = ""
    """What its config calls the lengths of `Identity.states_cable_lengths`."""
    takes_queue_weights: bool = False
    """Its builds write `qos.data_weight` and `qos.other_weight`."""

    # The files

    def recognise(self, path: PurePosixPath, text: str) -> Recognition | None:
        """Say which of the platform's files this is, or return None if it is none of them."""
        ...

    def whole_config(self, device: str, saved: InputFile) -> str | None:
        """Take a file that looked like a part of another OS's config, whose main file is absent.

        Returns what a build of this platform calls it, or None to leave it.
        """
        return None

    def lab_files(self, node: LabNodeSetup) -> Mapping[str, str]:
        """Return the files, by their names in a build, that a containerlab file gives its node."""
        return {}

    def clean(self, name: str, text: str, location: Path) -> str:
        """Return a config without what a terminal added. Raise InputError if it is damaged."""
        return without_prompts(text)

    def check_unrecognised(self, path: PurePosixPath, text: str, location: Path) -> None:
        """Raise InputError for a file that nobody recognised because it is a damaged config."""
        return

    def hostname(self, name: str, text: str) -> str:
        """Return the host name that one file sets, or "" if it sets none."""
        return self.identity({name: text}).hostname

    def is_always_whole(self, name: str) -> bool:
        """Return whether such a file is a whole config even without a host name."""
        return False

    def identity(self, files: Mapping[str, str]) -> Identity:
        """Read a switch's name, hardware and services from its files, given by their names."""
        return Identity()

    # The devices and their cables

    def read_links(self, discovery: Discovery, saved: InputFile) -> list[ReportedLink]:
        """Return the links in a file of the kind DISCOVERED_LINKS, and add its switches."""
        return []

    def add_devices(self, discovery: Discovery, links: list[ReportedLink]) -> None:
        """Add the switches that have no config of their own, from the ports in the cabling."""
        return

    def adjust_hosts(self, discovery: Discovery) -> None:
        """Correct the hosts' roles and NICs, before the switches' roles follow from them."""
        return

    def adjust_roles(self, discovery: Discovery) -> None:
        """Correct the switches' roles, which were inferred from the cables."""
        return

    # The hardware

    def model_name(self, switch: Node) -> str:
        """Return what the switch's files call its model, or "" if they do not name it."""
        return switch.identity.hardware

    def is_called(self, model: SwitchModel, name: str) -> bool:
        """Return whether a result of `model_name` stands for this catalogue entry."""
        return has_model_number(name, model.id)

    def panel(self, switch: Node, model: SwitchModel) -> Panel:
        """Return where each cabled port is on this model, without those that it cannot have."""
        return panel_by_names(switch, model, model.lanes_per_cage)

    def unlisted_panel(self, switch: Node) -> Panel:
        """Return where each cabled port is on hardware that the catalogue lacks."""
        return self.panel(switch, blank_model())

    def unlisted_keys(self, panels: Mapping[Node, Panel], speeds_gbps: set[int]) -> Facts:
        """Return the platform's own keys for the catalogue entry of such hardware."""
        return {}

    def as_found(self, model: SwitchModel, switches: list[Node]) -> SwitchModel | None:
        """Return the entry with the SKU and buffers of these switches, if a build's differ."""
        return None

    # The intent

    def default_class(self, dscp: int) -> int:
        """Return the traffic class that a build gives a DSCP which the intent does not name."""
        return 0

    def buildable_release(self, release: str) -> str:
        """Return this release, or the nearest one that builds are for."""
        return release

    def own_keys(self, discovery: Discovery) -> OwnKeys:
        """Return what the platform adds to the intent."""
        return OwnKeys()


def has_model_number(name: str, model_id: str) -> bool:
    """Return whether a catalogue id is a word of a name such as `DCS-7060X6-64PE`."""
    words = "".join(letter if letter.isalnum() else " " for letter in name.lower()).split()
    return model_id in words or f"m{model_id}" in words  # Part numbers: MSN5600, MQM9700


def importer_of(os: str) -> Importer:
    """Load the importer of a platform."""
    importer: Importer = registry.load(os, "importer")
    return importer


@cache
def all_importers() -> Mapping[str, Importer]:
    """Load the importer of every platform that has one, by the platform's name."""
    return {os: importer_of(os) for os in registry.names_with("importer")}


def importers_in_use(discovery: Discovery) -> list[Importer]:
    """Return the importers of the switches that were found."""
    systems = dict.fromkeys(switch.os for switch in discovery.switches())
    return [importer_of(os) for os in systems]
