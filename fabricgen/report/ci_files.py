"""Write the JUnit and SARIF files that a command was asked for, however the command ends."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fabricgen.buildfolder.read import Build
from fabricgen.report.ci_formats import CiCase, junit_xml, sarif_json
from fabricgen.report.files import write_report
from fabricgen.verify.verdict import Finding, Verdict


@dataclass(slots=True)
class CiFiles:
    """Collects a command's results, so that they can be written when it ends."""

    source: Path
    """The intent or the build folder that findings point into."""
    junit: Path | None = None
    sarif: Path | None = None
    verdict: Verdict | None = None
    """None until the checks have run."""
    build: Build | None = None
    """The build that the verdict is about."""

    def write(self, others: Sequence[CiCase] = ()) -> None:
        """Write the verdict, and `others`, to whichever of the two files were asked for."""
        if self.junit:
            write_report(self.junit, junit_xml(self.verdict, others))
        if self.sarif:
            text = sarif_json(self.verdict, self._locate, others)
            write_report(self.sarif, text)

    @contextmanager
    def recording_errors(self) -> Iterator[None]:
        """If the work stops early, say so in the files: an earlier run's green must not stay."""
        try:
            yield
        except BaseException as error:
            self.write(
                [CiCase("fabricgen", "finished", "error", str(error) or "it was interrupted")]
            )
            raise

    def _locate(self, subject: Finding | CiCase) -> tuple[str, int | None]:
        """A folder's findings stand in its files. An intent's stand in what the user wrote."""
        from fabricgen.report.ci_places import place_in_intent, place_of_gate

        if self.source.is_dir():
            if isinstance(subject, Finding):
                return _relative(self.source / subject.file), subject.line
            return _relative(self.source / "intent.yaml"), None
        place = None
        if self.build and isinstance(subject, Finding):
            place = place_in_intent(self.build, subject)
        elif self.build and isinstance(subject, CiCase):
            place = place_of_gate(self.build.intent, subject.name)
        return (_relative(place.file), place.line) if place else (_relative(self.source), None)


def _relative(path: Path) -> str:
    return Path(os.path.relpath(path)).as_posix()
