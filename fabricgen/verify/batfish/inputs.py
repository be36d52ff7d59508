"""Whether Batfish took in all of the build. An empty answer proves nothing until it has."""

from collections import Counter
from collections.abc import Iterator

from fabricgen.phrases import some_of
from fabricgen.verify.batfish.loaded import LoadedSnapshot, batfish_check
from fabricgen.verify.batfish.service import AnswerRow
from fabricgen.verify.check import Note, Observations, Violation

_READ = ("PASSED", "PARTIALLY_UNRECOGNIZED")


@batfish_check("parse", "Batfish takes in all that it is given, and makes every node")
def parse(loaded: LoadedSnapshot) -> Observations:
    """Batfish can drop a whole table and still pass the file. So each of its warnings is an
    error, apart from a short list of lines that routes do not depend on, and it must make one node
    of each switch and each NIC. Where it has no grammar for an OS, it is given a stand-in."""
    snapshot = loaded.snapshot
    yield from input_faults(loaded)
    yield Note(str(loaded.coverage).removesuffix("."))
    yield Note(f"{len(snapshot.device_of_node):,} nodes, of which {len(snapshot.nics):,} are NICs")
    if snapshot.stand_ins:
        yield Note(
            f"Batfish cannot read the configs of {some_of(snapshot.stand_ins)}: "
            "it checked stand-ins, made from the parsed model"
        )
    unseen = "QoS, buffers, MTU or hosts' source routing"
    if not snapshot.sees_overlay:
        unseen = f"tenants' VRFs and EVPN (it checked the underlay), {unseen}"
    yield Note(f"Batfish does not see {unseen}")


def input_faults(loaded: LoadedSnapshot) -> Iterator[Violation]:
    """Yield each file, line or node of the snapshot that Batfish has dropped."""
    snapshot = loaded.snapshot
    for row in loaded.ask("fileParseStatus"):
        file = row["File_Name"]
        sent = snapshot.files.get(file)
        wanted = (sent and sent.file_format) or row["File_Format"]
        if row["Status"] not in _READ or row["File_Format"] != wanted:
            detail = f"{row['Status']} as {row['File_Format']}"
            yield loaded.violation_in(
                file, None, "it cannot read the file", "mend the file", detail
            )
    ignorable = {sent.ignorable for sent in snapshot.files.values() if sent.ignorable}
    for row in loaded.ask("initIssues"):
        text = (row.get("Line_Text") or "").strip()
        if row["Type"] != "Parse status" and not any(each.match(text) for each in ignorable):
            yield from _issue(loaded, row, text)
    made = {row["Node"]["name"] for row in loaded.ask("nodeProperties", properties="Hostname")}
    for node in snapshot.device_of_node:
        if node not in made:
            message = "it made no node of the device, so its answers leave it out"
            yield loaded.violation(node, message, "mend what it warns of")


def _issue(loaded: LoadedSnapshot, row: AnswerRow, text: str) -> Iterator[Violation]:
    message = "it passed over a part of the config, so its answers may be wrong"
    fix = "write it another way, or waive batfish-parse if routes do not depend on it"
    detail = " ".join((text or row.get("Details") or row["Type"]).split())[:200]
    for source in row.get("Source_Lines") or ():
        line = next(iter(source["lines"]), None)
        yield loaded.violation_in(source["filename"], line, message, fix, detail)
    if not row.get("Source_Lines"):
        for node in row.get("Nodes") or [next(iter(loaded.snapshot.device_of_node))]:
            yield loaded.violation(node, message, fix, detail)


@batfish_check("references", "Batfish finds no undefined reference")
def references(loaded: LoadedSnapshot) -> Observations:
    """Every route-map, prefix list and peer group that a config names is defined in it."""
    for row in loaded.ask("undefinedReferences"):
        line = next(iter(row["Lines"]["lines"]), None)
        message = f"{row['Struct_Type']} {row['Ref_Name']} is used but not defined"
        yield loaded.violation_in(row["File_Name"], line, message, "define it", row["Context"])


@batfish_check("addresses", "Batfish finds no address twice")
def addresses(loaded: LoadedSnapshot) -> Observations:
    """No two active interfaces of a VRF own the same address. If two did, traffic for it would be
    split between them."""
    owners: dict[tuple[str, str], list[AnswerRow]] = {}
    for row in loaded.ask("ipOwners", duplicatesOnly=True):
        if row["Active"]:
            vrf = loaded.snapshot.vrf_of_nic.get(row["Node"]["name"]) or row["VRF"]
            owners.setdefault((vrf, row["IP"]), []).append(row)
    for (_, address), (first, *others) in owners.items():
        for row in others:
            detail = f"{address}, also on {loaded.device(first['Node']['name'])}"
            message = "an address has two owners, so packets go astray"
            yield loaded.violation(row["Node"]["name"], message, "give one another address", detail)


@batfish_check("sessions", "Batfish brings up a BGP session on every link")
def sessions(loaded: LoadedSnapshot) -> Observations:
    """Each pair of switches has as many established sessions as it has cables. Counting them
    finds a missing neighbour, which a list of failed sessions would not show."""
    planned = loaded.context.planned
    established = Counter(
        (row["Node"]["name"], row["Remote_Node"]["name"])
        for row in loaded.ask("bgpSessionStatus")
        if row["Established_Status"] == "ESTABLISHED" and row["Remote_Node"]
    )
    for name, neighbors in planned.between.items():
        for neighbor, links in neighbors.items():
            if (up := established[name.lower(), neighbor.lower()]) < len(links):
                message = "BGP sessions stay down, so links carry nothing"
                detail = f"{up} of {len(links)} to {neighbor} are up"
                yield loaded.violation(name.lower(), message, "make both ends agree", detail)
    yield Note(f"{established.total() // 2:,} sessions")
