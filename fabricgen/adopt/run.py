"""The whole import: read a folder, work out the fabric, and write it as a build folder."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from fabricgen.adopt import cables, links, reported_links, roles, scheduled, subnet
from fabricgen.adopt.addresses import AddressPins, tenants
from fabricgen.adopt.changes import SettingChange, would_change
from fabricgen.adopt.configs import place_configs
from fabricgen.adopt.discovery import Discovery, Facts, Notes, name_key, with_ids
from fabricgen.adopt.folder import InputFile, read_folder
from fabricgen.adopt.plan import INTENT, plan_files
from fabricgen.adopt.qos import QosSurvey, fabric_type
from fabricgen.adopt.servers import identify_servers
from fabricgen.adopt.settings import infer_settings
from fabricgen.adopt.survey import survey
from fabricgen.adopt.switches import identify_switches
from fabricgen.buildfolder.manifest import IMPORT_RECORD, Manifest
from fabricgen.buildfolder.read import TOPOLOGY, Build
from fabricgen.buildfolder.write import write_folder
from fabricgen.collector import collector_paused
from fabricgen.errors import InputError, Problem
from fabricgen.formats.text import read_text
from fabricgen.intent.classes import class_plan
from fabricgen.intent.load import load
from fabricgen.intent.names import plain_name
from fabricgen.network.model import End
from fabricgen.network.parse import read_network
from fabricgen.ordering import commonest
from fabricgen.progress import Progress, no_progress
from fabricgen.render.build import build_in_memory
from fabricgen.render.exports.cabling import render_cabling
from fabricgen.topology.expand import expand
from fabricgen.topology.model import Topology
from fabricgen.topology.nodelink import to_json

_OLDEST_CUMULUS = (5, 14)
_SHARED_BY_HOSTS = "hosts/_common/"


@dataclass(frozen=True, slots=True)
class Imported:
    topology: Topology
    notes: Notes
    changes: list[SettingChange]
    """What a build of the intent would change."""


def import_fabric(
    folder: Path,
    output: Path,
    *,
    server: str | None = None,
    switch: str | None = None,
    force: bool = False,
    progress: Progress = no_progress,
) -> Imported:
    if folder.resolve().is_relative_to(output.resolve()):
        cause = "the import would be written over its own input"
        raise InputError(Problem(cause, "give -o another folder", str(output)))
    discovery = Discovery()
    with collector_paused():
        _read_site(
            discovery, read_folder(folder, output, discovery.notes, progress), folder, progress
        )
        name = plain_name(folder.resolve().name) or "fabric"
        files = plan_files(discovery, _infer_intent(discovery, name, server, switch))
        topology = _expanded(files)
        build = build_in_memory(topology, progress)
        built = read_network(build)
        files.update(_own_scripts(folder, build, discovery.notes))
        _forget_what_is_not_there(discovery, topology)
        files |= {TOPOLOGY: to_json(topology), **dict(render_cabling(topology))}
        owners = {owner for d in topology.devices.values() for owner in (d.name, d.cluster)}
        files |= {
            path: text
            for path, text in discovery.files.items()
            if path.startswith("infiniband/") or path.split("/")[1] in owners
        }
        as_it_is = Build(
            topology, Manifest(dict.fromkeys((*files, IMPORT_RECORD), "")), texts=files
        )
        changes = would_change(read_network(as_it_is), built, class_plan(topology.intent))
    imported = Imported(topology, discovery.notes, changes)
    files[IMPORT_RECORD] = json.dumps(record(imported), indent=2) + "\n"
    placeholders = [device.name for device in topology.devices.values() if device.placeholder_guids]
    write_folder(output, files.items(), placeholders, force=force)
    return imported


def record(imported: Imported) -> Facts:
    notes = imported.notes
    return {
        "inferred": notes.inferred,
        "assumed": notes.assumed,
        "warnings": notes.warnings,
        "unused_files": [{"file": file, "reason": why} for file, why in notes.unused.items()],
        "would_change": [asdict(change) for change in imported.changes],
    }


def _read_site(
    discovery: Discovery, found: list[InputFile], folder: Path, progress: Progress
) -> None:
    claimed = reported_links.read_cable_lists(discovery, found)
    claimed += subnet.read_dumps(discovery, found)
    reporting = {name_key(switch.name) for switch in discovery.switches()}
    reports = reported_links.read_lldp(found)
    every_claim = (*claimed, *(claim for own in reports.values() for claim in own))
    cabled = {name_key(end.device) for claim in every_claim for end in (claim.near, claim.far)}
    identities = place_configs(discovery, found, cabled)
    seen, reporters = reported_links.attribute_lldp(discovery, reports, cabled)
    claimed += seen
    if scheduled.clusters(discovery):
        scheduled.add_boxes(discovery, claimed, identities)
    elif not identities:
        subnet.find_switches(discovery, claimed)
    if not claimed and (claimed := list(cables.claims_in_configs(discovery))):
        discovery.notes.assumed.append(
            "There is no cable list and no LLDP output: the cables are taken to be as the "
            "configs' DEVICE_NEIGHBOR tables plan them."
        )
    _refuse_if_incomplete(discovery, bool(claimed), folder)
    cables.lay_claims(discovery, claimed)
    survey(discovery, progress)
    cables.reconcile(discovery, reporting | reporters)
    cables.find_missing(discovery)


def _refuse_if_incomplete(discovery: Discovery, has_cables: bool, folder: Path) -> None:
    systems = {switch.os for switch in discovery.switches()}
    if not systems:
        cause = "there is no switch config here, and no output of ibnetdiscover"
        fix = "save each switch's config_db.json and frr.conf, running-config or startup.yaml"
    elif not has_cables:
        cause = "nothing here says how the fabric is cabled"
        fix = "add each switch's LLDP output, or a CSV of a_device,a_port,b_device,b_port"
    elif systems & {subnet.OS, scheduled.OS} and len(systems) > 1:
        cause = f"this mixes fabrics: {' and '.join(sorted(systems))}"
        fix = "import each from a folder of its own"
    else:
        return
    unused = (
        Problem(f"not used: {why}", "", str(folder / f))
        for f, why in discovery.notes.unused.items()
    )
    raise InputError([Problem(cause, fix, str(folder)), *list(unused)[:20]])


def _infer_intent(discovery: Discovery, name: str, server: str | None, switch: str | None) -> Facts:
    roles.assign_roles(discovery)
    subnet.mark_managers(discovery)
    links.settle_speeds(discovery)
    links.settle_lengths(discovery)
    discovery.fabric_type = fabric_type(discovery)
    fabric = {
        "type": discovery.fabric_type,
        **identify_switches(discovery, switch),
        "planes": discovery.planes,
    }
    _raise_old_release(discovery, fabric)
    servers = identify_servers(discovery, server)
    wiring, shape = roles.shape(discovery)
    AddressPins(discovery).pin()
    intent: Facts = {"version": 1, "name": name, **servers, "wiring": wiring, "fabric": fabric}
    intent |= {"naming": roles.naming(discovery), "tenants": tenants(discovery)}
    qos = None if discovery.fabric_type == "infiniband" else QosSurvey(discovery)
    if qos is None:
        own, intent["infiniband"] = subnet.manager_settings(discovery)
        intent["tenants"] = subnet.partition_tenants(discovery)
    else:
        own = qos.fabric_keys()
    intent["tenants"] = with_ids(intent["tenants"])
    if scheduled.clusters(discovery):
        intent["name"] = scheduled.intent_name(discovery)
    fabric |= shape | own
    if fabric.get("load_balancing") == "adaptive" or discovery.fabric_type == "spectrum-x":
        uplinks = (wire.speed_gbps for wire in discovery.wires if not discovery.to_host(wire))
        fabric["uplink_speed"] = commonest(uplinks) if qos else None
    return intent | infer_settings(discovery, qos, bool(intent["tenants"]))


def _raise_old_release(discovery: Discovery, fabric: Facts) -> None:
    release = fabric["release"]
    if (
        fabric["os"] == "cumulus"
        and release
        and tuple(map(int, release.split("."))) < _OLDEST_CUMULUS
    ):
        fabric["release"] = ".".join(map(str, _OLDEST_CUMULUS))
        discovery.notes.warnings.append(
            f"Builds are for Cumulus {fabric['release']}, not {release}."
        )


def _expanded(files: dict[str, str]) -> Topology:
    """From the very files that the user will build from."""
    with TemporaryDirectory() as scratch:
        for path, text in files.items():
            Path(scratch, path).parent.mkdir(exist_ok=True)
            Path(scratch, path).write_text(text, encoding="utf-8")
        try:
            return expand(load(Path(scratch, INTENT)))
        except InputError as error:
            raise InputError(
                Problem(f"this fabric cannot be written as an intent: {p.cause}", p.fix)
                for p in error.problems
            ) from None


def _own_scripts(folder: Path, build: Build, notes: Notes) -> Iterator[tuple[str, str]]:
    """The servers' shared scripts, where they are the very ones that a build writes."""
    for path in [path for path in notes.unused if path.startswith(_SHARED_BY_HOSTS)]:
        with suppress(InputError):
            if (text := read_text(folder / path)) == build.read(path):
                del notes.unused[path]
                yield path, text


def _forget_what_is_not_there(discovery: Discovery, topology: Topology) -> None:
    """The imported folder's plan holds no number that only a build would hand out."""
    for device in topology.devices.values():
        node = discovery.nodes[device.name]
        if node.router and not node.facts.get("loopback"):
            device.loopback = None
        for port in device.ports.values():
            port.mtu = None  # So that a port which departs from the usual MTU is the one named.
            if "address" not in node.port_facts.get(port.name, ()):
                found = discovery.interface(End(device.name, port.name))
                is_gateway = found and found.vlan and found.addresses
                port.address = found.addresses[0] if found and is_gateway else None
