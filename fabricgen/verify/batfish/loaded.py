"""One build, loaded into Batfish, and the way back from its answers to the build's files."""

from collections.abc import Callable
from functools import cached_property, wraps

from fabricgen.network.location import Location, Topic
from fabricgen.network.policy import DEFAULT_VRF
from fabricgen.verify.batfish.service import AnswerRow, EndpointGroup, Service
from fabricgen.verify.batfish.snapshot import Snapshot
from fabricgen.verify.check import Check, Observations, Violation, check, skipped, unread
from fabricgen.verify.context import CheckContext
from fabricgen.verify.symmetry import Symmetry
from fabricgen.verify.verdict import BatfishCoverage


class LoadedSnapshot:
    """A build that a Batfish server has loaded under the name `name`."""

    def __init__(self, context: CheckContext, service: Service, name: str = "build") -> None:
        self.context, self.service, self.name = context, service, name
        self.snapshot = Snapshot(context)
        service.load(name, {path: sent.text for path, sent in self.snapshot.files.items()})

    def ask(self, question: str, **parameters: object) -> list[AnswerRow]:
        """Ask Batfish a question about this snapshot, and return the rows of its answer."""
        return self.service.ask(question, self.name, parameters)

    @cached_property
    def domains(self) -> dict[str, EndpointGroup]:
        """The sets of NICs that should reach each other, made known to Batfish by name."""
        domains = self.snapshot.domains()
        self.service.define(domains)
        return domains

    @cached_property
    def symmetry(self) -> Symmetry:
        """The classes of equivalent switches and links, so that one of each can be tried."""
        return Symmetry(self.context.forwarding, self.context.possible)

    @cached_property
    def coverage(self) -> BatfishCoverage:
        """How much of the build Batfish has read for itself."""
        stand_ins = len(self.snapshot.stand_ins)
        return BatfishCoverage(
            version=self.service.version(),
            real_configs=len(self.context.network.routers) - stand_ins,
            underlay_only=len(self.snapshot.underlay_only),
            stand_ins=stand_ins,
        )

    def device(self, node: str) -> str:
        """Return the device that a node of Batfish's stands for."""
        return self.snapshot.device_of_node.get(node, node)

    def violation(self, node: str, message: str, fix: str, detail: str = "") -> Violation:
        """Make a violation on a node. It adds no finding where a built-in check named a cause."""
        device, message = self.device(node), f"Batfish: {message}"
        if node not in self.snapshot.device_of_node:
            return Violation(
                device, Location("topology.json"), message, fix, detail=detail, follows=True
            )
        return self.context.violation(
            device, Topic.BGP, message, fix, subject=DEFAULT_VRF, detail=detail, follows=True
        )

    def violation_in(
        self, file: str, line: int | None, message: str, fix: str, detail: str
    ) -> Violation:
        """Make a violation at a line of a snapshot's file, pointing at the build's own line."""
        device, sent = self.snapshot.device_of_file.get(file, file), self.snapshot.files.get(file)
        if sent is None or sent.original is None:
            return self.violation(device.lower(), message, fix, detail)
        location = Location(sent.original, sent.original_line(line))
        return Violation(device, location, f"Batfish: {message}", fix, detail=detail, follows=True)


def load_snapshot(context: CheckContext) -> LoadedSnapshot:
    """Load the build that is being verified. Checks share it through `context.once`."""
    assert context.batfish is not None
    return LoadedSnapshot(context, context.batfish)


def batfish_coverage(context: CheckContext) -> BatfishCoverage | None:
    """Return how much of the build Batfish has read, or None if it was not asked."""
    if context.batfish is None:
        return None
    if not (context.is_ethernet and context.network.routers):
        return BatfishCoverage()
    return context.once(load_snapshot).coverage


def batfish_check(
    id: str, title: str, applies: Callable[[CheckContext], bool] = lambda _: True
) -> Callable[[Callable[[LoadedSnapshot], Observations]], Check]:
    """Make a check of a function that questions a loaded snapshot.

    The check runs only with --batfish, and is skipped where Batfish has nothing to read.
    """

    def define(run: Callable[[LoadedSnapshot], Observations]) -> Check:
        @wraps(run)
        def run_on(context: CheckContext) -> Observations:
            if not context.is_ethernet:
                yield skipped("Batfish does not model InfiniBand")
            elif not context.network.routers:
                yield unread(
                    "no switch's config could be read",
                    (switch.name for switch in context.topology.switches()),
                )
            else:
                yield from run(context.once(load_snapshot))

        return check(
            f"batfish-{id}",
            title,
            applies=lambda context: context.batfish is not None and applies(context),
            stage="Asking Batfish",
        )(run_on)

    return define
