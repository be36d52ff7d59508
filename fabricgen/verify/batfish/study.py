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


class LoadedSnapshot:
    def __init__(self, context: CheckContext, service: Service, name: str = "build") -> None:
        self.context, self.service, self.name = context, service, name
        self.snapshot = Snapshot(context)
        service.load(name, {path: copy.text for path, copy in self.snapshot.files.items()})

    def ask(self, question: str, **parameters: object) -> list[AnswerRow]:
        return self.service.ask(question, self.name, parameters)

    @cached_property
    def domains(self) -> dict[str, EndpointGroup]:
        domains = self.snapshot.domains()
        self.service.define(domains)
        return domains

    @cached_property
    def symmetry(self) -> Symmetry:
        return Symmetry(self.context.forwarding, self.context.possible)

    def device(self, node: str) -> str:
        return self.snapshot.device_of_node.get(node, node)

    def fault(self, node: str, message: str, fix: str, detail: str = "") -> Violation:
        """Where a built-in check has named a cause already, this adds no second finding."""
        device, message = self.device(node), f"Batfish: {message}"
        if node not in self.snapshot.device_of_node:
            return Violation(
                device, Location("topology.json"), message, fix, detail=detail, follows=True
            )
        return self.context.violation(
            device, Topic.BGP, message, fix, subject=DEFAULT_VRF, detail=detail, follows=True
        )

    def fault_in(
        self, file: str, line: int | None, message: str, fix: str, detail: str
    ) -> Violation:
        """`file` is a path in the snapshot."""
        device, copy = self.snapshot.device_of_file.get(file, file), self.snapshot.files.get(file)
        if copy is None or copy.original is None:
            return self.fault(device.lower(), message, fix, detail)
        location = Location(copy.original, None if file.endswith(".json") else line)
        return Violation(device, location, f"Batfish: {message}", fix, detail=detail, follows=True)


def loaded(context: CheckContext) -> LoadedSnapshot:
    assert context.batfish is not None
    return LoadedSnapshot(context, context.batfish)


def batfish_check(
    id: str, title: str
) -> Callable[[Callable[[LoadedSnapshot], Observations]], Check]:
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
                yield from run(context.once(loaded))

        return check(
            f"batfish-{id}", title, applies=lambda e: e.batfish is not None, stage="Asking Batfish"
        )(run_on)

    return define
