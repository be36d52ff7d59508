"""A server's files and a subnet manager's, behind napalm's interface."""

import shlex

from fabricgen.deploy.changes.bundle import Attributes, FileAttributes, Files
from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.connect.contract import Controls, DriverSpec
from fabricgen.deploy.connect.linux import LinuxDriver
from fabricgen.deploy.connect.ssh import last_lines
from fabricgen.deploy.connect.transaction import read_script
from fabricgen.platforms.linux.dialect import (
    OWN_FILES,
    SUBNET_MANAGER,
    HostDialect,
    changed_files,
    location,
)
from fabricgen.redact import find_secrets

_DMI_FIELDS = {"vendor": "sys_vendor", "model": "product_name", "serial_number": "product_serial"}
_ROOT = "0:0"
_SCRIPT = "fabricgen-nic"
# What `check` says of these transfers is a matter for the BIOS, and no setting of ours.
_LEFT_TO_THE_BIOS = "GPU-to-NIC"


class HostDriver(LinuxDriver):
    """Installs a server's files. The option `files` names those that make up its config.

    In a rollback, the option `attributes` has the modes, owners and links that they once had.
    """

    platform = "linux"
    dialect = HostDialect()
    _steps_script = read_script("fabricgen.platforms.linux", "steps.sh")
    _skipped: tuple[str, ...] = ()
    _is_committing = False

    @property
    def controls(self) -> Controls:
        """The operations that napalm has no method for, with the files' modes and owners."""
        return super().controls._replace(attributes=self._attributes, unread=self._unread)

    @property
    def _paths(self) -> dict[str, str]:
        names = sorted({*OWN_FILES, *self._options.get("files", ())})
        return {name: location(name).path for name in names}

    def _running(self) -> Files:
        return self._read_files(self._paths)

    def _attributes(self) -> Attributes:
        """Of the files that exist, and of links that lead nowhere."""
        reads = (
            f'echo "$(stat -c "%a %u:%g" {path} 2>/dev/null) $(readlink {path})"'
            for path in map(shlex.quote, self._paths.values())
        )
        lines = self._ssh.run("\n".join(reads)).splitlines()[-len(self._paths) :]
        found = zip(self._paths, lines, strict=True)
        return {name: FileAttributes(*line.split(" ", 2)) for name, line in found if line.strip()}

    def _is_saved(self, running: Files) -> bool:
        return True  # The files are all that there is.

    def _step_files(self, running: Files, candidate: Files) -> Files:
        files, present = {"files": ""}, self._attributes()
        for number, name in enumerate(changed_files(running, candidate)):
            mode, owner, link = self._wanted_attributes(name, candidate.get(name, ""), present)
            files["files"] += f"{number} {mode} {owner} {location(name).path}\n"
            if link:
                files[f"link.{number}"] = link
            elif name in candidate:
                files[f"new.{number}"] = candidate[name]
        return files

    def _wanted_attributes(self, name: str, text: str, present: Attributes) -> FileAttributes:
        restored: Attributes | None = self._options.get("attributes")
        if restored and name in restored:
            return restored[name]
        # Jobs must be able to read the nccl.conf that a push brings. The subnet manager's files
        # are root's alone, and a backup that kept no modes may be of a private file.
        may_be_private = name.startswith(SUBNET_MANAGER) or restored is not None
        if may_be_private and find_secrets(name, text):
            return FileAttributes("600", _ROOT)
        if name.startswith(SUBNET_MANAGER) and name in present and not present[name].link:
            return present[name]
        return FileAttributes(location(name).mode, _ROOT)

    def _unapplied(self, candidate: Files) -> ConfigChange:
        """What a restored link leads to is not ours, and may have changed since the backup."""
        restored: Attributes = self._options.get("attributes") or {}
        links = {name for name, attributes in restored.items() if attributes.link}

        def without_links(files: Files) -> Files:
            return {name: text for name, text in files.items() if name not in links}

        return self.dialect.compare(without_links(self._running()), without_links(candidate))

    def _read_back(self, candidate: Files, patience_s: float) -> str:
        """The steps have ended when the NICs are set, so there is nothing to wait for."""
        self._is_committing = True
        try:
            return super()._read_back(candidate, patience_s=0)
        finally:
            self._is_committing = False

    def _not_in_effect(self, config: Files) -> list[str]:
        """Have `fabricgen-nic check` read the NICs back."""
        if _SCRIPT not in config or "nic.conf" not in config:
            self._skipped = ("the NICs, since the server has no fabricgen-nic",)
            return []
        result = self._ssh.try_run(f"{location(_SCRIPT).path} check")
        found: dict[str, list[str]] = {"differs": [], "pending": [], "skipped": []}
        for line in result.output.splitlines():
            kind, _, text = line.partition(": ")
            found.get(kind, []).append(text)
        if result.status > 1 or (result.status and not (found["differs"] or found["pending"])):
            return [f"`{_SCRIPT} check` stopped: {last_lines(result.errors)}"]
        faults = [text for text in found["differs"] if _LEFT_TO_THE_BIOS not in text]
        skipped = found["skipped"]
        skipped += [f"the BIOS ({text})" for text in found["differs"] if text not in faults]
        if not self._is_committing:
            faults += found["pending"]
        elif found["pending"]:  # Confirming the commit stores the firmware's settings.
            skipped.insert(0, "the NICs' new firmware settings, which need a reboot of the server")
        self._skipped = tuple(skipped)
        return faults

    def _unread(self) -> list[str]:
        return list(self._skipped)

    def _hardware(self) -> dict[str, str]:
        paths = {fact: f"/sys/class/dmi/id/{file}" for fact, file in _DMI_FIELDS.items()}
        paths["os_version"] = "/proc/sys/kernel/osrelease"
        found = self._read_files(paths)
        return {fact: found.get(fact, "").strip() for fact in paths}


DRIVER: DriverSpec = DriverSpec(HostDriver, reports_catalogue_model=False)
