"""Checks that the device which answered is the one that the plan means."""

import re

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.contract import driver_of
from fabricgen.deploy.connect.session import DeviceSession
from fabricgen.errors import FabricgenError
from fabricgen.intent.profile import profile_of


class WrongDeviceError(FabricgenError):
    """Another device than the planned one answers at a management address."""


def check_identity(target: Target, session: DeviceSession, running: Files, wanted: Files) -> None:
    """Raise WrongDeviceError unless the device is the planned box, and of the planned model."""
    if cause := _wrong_box(target, session) or _wrong_model(target, session, running, wanted):
        raise WrongDeviceError(f"the device at {target.address} is not the planned one: {cause}")


def is_new_box(target: Target, session: DeviceSession) -> bool:
    """Whether a switch still has the host name that it had in the factory."""
    if target.is_host:
        return False
    return _short_name(session.facts.hostname) in profile_of(target.os).factory_names


def _wrong_box(target: Target, session: DeviceSession) -> str:
    """A serial number or MAC from the inventory decides. Without one, the host name must."""
    facts = session.facts
    serials = [device.serial for device in target.devices if device.serial]
    if len(serials) == len(target.devices):
        if _plain(facts.serial_number) in map(_plain, serials):
            return ""
        found = facts.serial_number or "unknown"
        return f"its serial number is {found}, but the inventory has {serials[0]}"
    if len(target.devices) == 1 and (mac := target.devices[0].mac):
        if _plain(mac) in map(_plain, session.mac_addresses()):
            return ""
        return f"none of its interfaces has the inventory's MAC {mac}"
    if _short_name(facts.hostname) == _short_name(target.name) or is_new_box(target, session):
        return ""
    return f"it calls itself {facts.hostname}; to rename it, put its serial in the inventory"


def _wrong_model(target: Target, session: DeviceSession, running: Files, wanted: Files) -> str:
    if (cause := target.dialect.wrong_hardware(running, wanted)) is not None:
        return cause
    if not driver_of(target.os).reports_catalogue_model:
        return ""
    planned, found = target.devices[0].model, session.facts.model
    # The catalogue's `arista-7060x6` is sold as DCS-7060X6-64PE, so only the word with the most
    # digits, the model number, is compared.
    number = max(re.split(r"[-_ ]", planned), key=lambda word: sum(map(str.isdigit, word)))
    if _plain(number) in _plain(found):
        return ""
    return f"its model is {found}, but the plan has {planned}"


def _short_name(hostname: str) -> str:
    return hostname.partition(".")[0].lower()


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
