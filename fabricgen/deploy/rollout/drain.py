"""Call the user's hook as `HOOK drain SERVER...` before a wave, and `HOOK undrain ...` after it."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence

from fabricgen.deploy.connect.access import credential_variables
from fabricgen.deploy.connect.ssh import last_lines
from fabricgen.deploy.rollout.events import Drain
from fabricgen.deploy.rollout.journal import Journal
from fabricgen.errors import FabricgenError, InputError, Problem


class HookError(FabricgenError):
    """The user's drain hook failed."""


def hook_words(command: str | None) -> list[str]:
    """Split `--drain-hook` into a program and its arguments. Raises InputError if it cannot run."""
    if command is None:
        return []
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(Problem(f"--drain-hook: {error}", "close the quote")) from None
    if not words or shutil.which(words[0]) is None:
        raise InputError(Problem(f"--drain-hook {command!r} is not a program", "give its path"))
    return words


def call_hook(words: list[str], action: str, servers: Sequence[str], journal: Journal) -> None:
    """Run the hook, for as long as the servers' jobs need. Raises HookError if it fails.

    A drain is recorded before the hook runs and an undrain after it, so that after a crash the
    journal errs on the side of `still drained`.
    """
    if not (words and servers):
        return
    if action == "drain":
        journal.record(Drain(event="drain", servers=list(servers)))
    hidden = credential_variables()
    try:
        result = subprocess.run(
            [*words, action, *servers],
            env={name: value for name, value in os.environ.items() if name not in hidden},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
    except OSError as error:
        raise HookError(f"the drain hook did not start: {error.strerror}") from None
    if result.returncode:
        said = last_lines(result.stdout)
        raise HookError(f"the hook's `{action}` exited {result.returncode}: {said}".strip(": "))
    if action == "undrain":
        journal.record(Drain(event="undrain", servers=list(servers)))
