"""What statements that fabricgen does not model mean for each check.

A check that reads a topic which such a statement may change is skipped for that device. It still
runs, and what it finds elsewhere counts. But what it finds at the statement's own port or device,
or at the far end of their cables, may be no fault at all, and is not reported.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fabricgen.network.location import ParseIssue, Topic
from fabricgen.network.model import End
from fabricgen.phrases import amount, some_of
from fabricgen.verify.check import Check, Note, Violation, unread
from fabricgen.verify.context import CheckContext
from fabricgen.verify.locate import Locator
from fabricgen.verify.verdict import FailureCase

Observation = Violation | Note | FailureCase
_SHOWN_STATEMENTS = 3
# These are agreed between the two ends of a cable, so either end may get the blame.
_OF_BOTH_ENDS = frozenset({Topic.PORT, Topic.ADDRESS, Topic.BGP, Topic.VRF, Topic.VNI})


@dataclass(frozen=True, slots=True)
class _Doubt:
    """The places at which a check's violations cannot be trusted."""

    devices: set[str]
    """With all their ports."""
    ports: set[End]
    port_owners: set[str]
    nics: set[End]
    """The far ends of those ports that lead to hosts."""
    between_switches: set[End]
    """The others of those ports."""

    def covers(self, violation: Violation) -> bool:
        if violation.device in self.devices:
            return True
        if violation.port is None:
            # A bond to one host explains no missing route to another.
            is_of_hosts_alone = not (self.devices or self.between_switches)
            is_of_others = is_of_hosts_alone and not self.nics.issuperset(violation.unreached)
            return violation.device in self.port_owners and not is_of_others
        return End(violation.device, violation.port) in self.ports


class UnmodelledStatements:
    """The statements of one build that are valid, may matter, and are not modelled."""

    def __init__(
        self, context: CheckContext, locator: Locator, is_waived: Callable[[str, str], bool]
    ) -> None:
        """`is_waived` says whether the intent waives a check, by its id, on a device."""
        self._context, self._locator, self._is_waived = context, locator, is_waived
        self._issues = [
            issue
            for issue in context.network.issues
            if issue.topics and context.is_on_the_fabric(issue.device, issue.port)
            # To waive `syntax` is to say that what is not understood there is harmless.
            if not is_waived("syntax", issue.device)
        ]
        self._doubted_devices: dict[str, None] = {}
        """Those whose statements have hidden a violation, which later checks may follow from."""

    def apply(self, check: Check, observations: Sequence[Observation]) -> list[Observation]:
        """Return a check's observations without the doubtful ones, and with a note of the skip."""
        if not self._issues:
            return list(observations)
        relevant = [issue for issue in self._issues if issue.topics & check.topics]
        # With a waiver, the check takes the statements as harmless, and all that it finds counts.
        unwaived = [issue for issue in relevant if not self._is_waived(check.id, issue.device)]
        doubt = self._doubt(unwaived)
        kept: list[Observation] = []
        follows_from_doubt = False
        for each in observations:
            if isinstance(each, Violation) and doubt.covers(each):
                self._doubted_devices |= dict.fromkeys(issue.device for issue in unwaived)
            elif isinstance(each, Violation) and each.follows and self._doubted_devices:
                follows_from_doubt = True
            else:
                kept.append(each)
        if follows_from_doubt and not unwaived:
            devices = list(self._doubted_devices)
            kept.append(
                unread(f"it depends on what is not modelled on {some_of(devices)}", devices)
            )
        return [*kept, *self._notes(relevant)]

    def _doubt(self, issues: list[ParseIssue]) -> _Doubt:
        context = self._context
        doubt = _Doubt(set(), set(), set(), set(), set())
        for issue in issues:
            if issue.port is None:
                doubt.devices.add(issue.device)
            elif issue.device in context.network.hosts:
                own_end = End(issue.device, issue.port)
                far = context.planned_port(own_end).peer
                doubt.ports.update((own_end, End(context.owner(far.device), far.name)))
                doubt.port_owners.add(issue.device)
                doubt.nics.add(own_end)
            own = [
                (index, end)
                for index, end in context.network.router_links.get(issue.device, ())
                if issue.port in (None, end.port)
            ]
            for index, end in own:
                if (nic := context.network.links[index].a).device in context.network.hosts:
                    doubt.nics.add(nic)
                else:
                    doubt.between_switches.add(end)
                ends = context.network.links[index].ends if issue.topics & _OF_BOTH_ENDS else (end,)
                for each in ends:
                    doubt.ports.add(End(context.owner(each.device), each.port))
                    doubt.port_owners.add(context.owner(each.device))
        return doubt

    def _notes(self, issues: list[ParseIssue]) -> Iterator[Note]:
        if not issues:
            return
        first_of: dict[str, ParseIssue] = {}
        for issue in issues:
            first_of.setdefault(issue.message, issue)
        shown = list(first_of.values())[:_SHOWN_STATEMENTS]
        text = ", ".join(f"{issue.message} ({self._place(issue)})" for issue in shown)
        if others := len(first_of) - len(shown):
            text += f", and {amount(others, 'other statement')}"
        devices = list(dict.fromkeys(issue.device for issue in issues))
        yield unread(f"not modelled on {some_of(devices)}: {text}", devices)

    def _place(self, issue: ParseIssue) -> str:
        line = self._locator.line(issue.location)
        return f"{issue.location.file}:{line}" if line else issue.location.file
