"""The near end of scripts/transaction.sh: start a commit on a device, then follow it."""

import io
import tarfile
import time
import uuid
from importlib.resources import files as package_files

from napalm.base.exceptions import CommitError, ConnectionException

from fabricgen.deploy.changes.bundle import Files, to_bytes
from fabricgen.deploy.connect.contract import PENDING, PendingCommitError
from fabricgen.deploy.connect.ssh import Ssh, last_lines

_HOME = "/var/lib/fabricgen"
_CURRENT = f"{_HOME}/current"
_SCRIPTS = ("transaction.sh", "files.sh")
_BUSY = 75
"""transaction.sh's exit status when another commit holds the lock."""
_WORKING = ("applying", "reverting")
_ABANDONED = "abandoned"
_LONGEST_PAUSE_S = 10.0
# A script at work holds the lock. Just after a reboot, cron has yet to start it again.
_STATUS = f"""
if [ "$(cut -d. -f1 /proc/uptime)" -gt 300 ] &&
    flock -ns {_HOME}/lock grep -qE '^({"|".join(_WORKING)})' state; then
    echo {_ABANDONED}
else
    cat state reason
fi
"""
# An upload that is cut off, or that fills the disk, leaves nothing behind.
_UPLOAD = """
trap 'rm -rf {folder}' EXIT; trap 'exit 1' HUP PIPE TERM
install -d -m 700 {home} {folder}
tar -xzmf - -C {folder}
trap - EXIT
"""


def read_script(package: str, path: str) -> str:
    """Return the text of a shell script that is installed with a package."""
    return (package_files(package) / path).read_text()


def archive(files: Files) -> bytes:
    """Pack files as a gzipped tar, to be sent on a command's standard input."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            member, content = tarfile.TarInfo(name), to_bytes(text)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


class Transaction:
    """The latest commit on a device, whoever made it, until `begin` starts one of our own."""

    def __init__(self, ssh: Ssh, step_limit_s: int) -> None:
        self._ssh = ssh
        self._step_limit_s = step_limit_s
        self._folder = _CURRENT

    def _status(self, folder: str) -> tuple[str, str]:
        output = self._ssh.try_run(f"cd {folder}\n{_STATUS}").output
        state, _, reason = output.partition("\n")
        return state.strip(), last_lines(reason)

    def pending(self) -> str:
        """Return why no commit may start now, or "" if one may."""
        state = self._status(_CURRENT)[0]
        if state == _ABANDONED:
            return (
                "another commit was abandoned half-way; "
                f"`sh {_CURRENT}/transaction.sh watch` on the device reverts it"
            )
        return PENDING if state in ("pending", *_WORKING) else ""

    def _upload(self, name: str, files: Files) -> str:
        folder = f"{_HOME}/{name}"
        scripts = {
            name: read_script("fabricgen.deploy.connect", f"scripts/{name}") for name in _SCRIPTS
        }
        self._ssh.run(_UPLOAD.format(home=_HOME, folder=folder), archive(files | scripts))
        return folder

    def begin(self, commit_id: str, files: Files, revert_in_s: int, patience_s: float) -> None:
        """Apply, and return once a new login has found the commit pending."""
        folder = self._upload(commit_id, files)
        try:
            status, output, errors = self._ssh.try_run(
                f"sh {folder}/transaction.sh begin {self._step_limit_s} {revert_in_s}"
            )
        except ConnectionException:
            status = 0  # It may have started all the same; the state on the device will tell.
        # A commit that wins the race also clears this one's upload away.
        if status == _BUSY or (status and self.pending()):
            raise PendingCommitError
        if status:
            raise CommitError(f"the commit did not start: {last_lines(output + errors)}")
        self._folder = folder
        state, reason = self._follow(folder, revert_in_s + patience_s)
        if state == "pending":
            # The old connection proves nothing about whether anyone can still log in.
            self._ssh.close()
            state, reason = self._follow(folder, revert_in_s + patience_s)
        if state == _ABANDONED:
            raise CommitError("the commit's script was killed on the device")
        if state != "pending":
            raise CommitError(reason or "the commit did not start")

    def save(self, files: Files) -> None:
        """Run only the `save` step, unless a commit is pending."""
        folder = self._upload(uuid.uuid4().hex, files)
        status, output, errors = self._ssh.try_run(
            f"sh {folder}/transaction.sh save {self._step_limit_s}", timeout_s=self._step_limit_s
        )
        if status == _BUSY:
            raise PendingCommitError
        if status:
            raise CommitError(f"the config could not be saved: {last_lines(output + errors)}")

    def confirm(self) -> None:
        """Stop the commit's revert timer, and save the config."""
        status, output, errors = self._ssh.try_run(
            f"sh {self._folder}/transaction.sh confirm", timeout_s=self._step_limit_s
        )
        if status:
            raise CommitError(f"could not confirm: {last_lines(output + errors)}")

    def undo(self, patience_s: float) -> None:
        """Revert the latest commit, even a confirmed one."""
        if not self._status(self._folder)[0]:
            raise CommitError("there is no commit to roll back")
        self._revert(self._folder, "undo", patience_s)

    def cancel(self, commit_id: str, patience_s: float) -> None:
        """Revert that commit if it still awaits its confirmation, and never another one."""
        folder = f"{_HOME}/{commit_id}"
        if self._status(folder)[0] in ("pending", _ABANDONED, *_WORKING):
            self._revert(folder, "cancel", patience_s)

    def _revert(self, folder: str, command: str, patience_s: float) -> None:
        self._ssh.run(f"sh {folder}/transaction.sh {command}", timeout_s=self._step_limit_s)
        state, reason = self._follow(folder, patience_s)
        if state != "reverted":
            raise CommitError(reason or f"the commit is {state or 'gone'}")

    def _follow(self, folder: str, unreachable_s: float) -> tuple[str, str]:
        """Wait out the work on the device, through lost connections."""
        pause_s = 0.1
        last_seen = started = time.monotonic()
        # A failed apply is followed by up to two reverts and a save.
        while time.monotonic() - started < 4 * self._step_limit_s:
            try:
                state, reason = self._status(folder)
            except ConnectionException:
                if time.monotonic() - last_seen > unreachable_s:
                    raise
            else:
                if state not in _WORKING:
                    return state, reason
                last_seen = time.monotonic()
            time.sleep(pause_s)
            pause_s = min(pause_s * 1.3, _LONGEST_PAUSE_S)
        raise CommitError("the device is still working on the commit")
