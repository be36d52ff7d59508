"""Is the device that answered the one that the plan means?"""

import re
from collections.abc import Mapping
from typing import Any

from fabricgen.deploy.changes.bundle import Files
from fabricgen.deploy.changes.targets import Target
from fabricgen.deploy.connect.fleet import DeviceSession
from fabricgen.deploy.platforms import PLATFORMS
from fabricgen.errors import FabricgenError


class WrongDeviceError(FabricgenError):
    pass


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())


def check_identity(target: Target, session: DeviceSession, running: Files, wanted: Files) -> None:
    facts = session.facts
    if cause := _wrong_box(target, session, facts) or _wrong_model(target, facts, running, wanted):
        raise WrongDeviceError(f"the device at {target.address} is not the planned one: {cause}")


def is_new_box(target: Target, session: DeviceSession) -> bool:
    return session.facts["hostname"].partition(".")[0].lower() in PLATFORMS[target.os].factory_names


def _wrong_box(target: Target, session: DeviceSession, facts: Mapping[str, Any]) -> str:
    """A serial number or MAC from the inventory decides. Without one, the host name must."""
    serials = [device.serial for device in target.devices if device.serial]
    if len(serials) == len(target.devices):
        if _plain(facts["serial_number"]) in map(_plain, serials):
            return ""
        found = facts["serial_number"] or "unknown"
        return f"its serial number is {found}, but the inventory has {serials[0]}"
    if len(target.devices) == 1 and (mac := target.devices[0].mac):
        interfaces = session.driver.get_interfaces().values()
        if _plain(mac) in {_plain(interface["mac_address"]) for interface in interfaces}:
            return ""
        return f"none of its interfaces has the inventory's MAC {mac}"
    name = facts["hostname"].partition(".")[0].lower()
    if name == target.name.partition(".")[0].lower() or is_new_box(target, session):
        return ""
    return f"it calls itself {facts['hostname']}; to rename it, put its serial in the inventory"


def _wrong_model(target: Target, facts: Mapping[str, Any], running: Files, wanted: Files) -> str:
    if (cause := target.dialect.wrong_hardware(running, wanted)) is not None:
        return cause
    planned = target.devices[0].model
    # The catalogue's `arista-7060x6` is sold as DCS-7060X6-64PE: compare the model number.
    number = max(re.split(r"[-_ ]", planned), key=lambda word: sum(map(str.isdigit, word)))
    if PLATFORMS[target.os].reports_catalogue_model and _plain(number) not in _plain(
        facts["model"]
    ):
        return f"its model is {facts['model']}, but the plan has {planned}"
    return ""
