"""What `config replace` may edit in each release of SONiC.

The source is gcu_field_operation_validators.conf.json and field_operation_validators.py, in
generic_config_updater/ of sonic-net/sonic-utilities.
"""

from typing import NamedTuple


class UpdaterLimits(NamedTuple):
    """The edits that differ from one release to the next. Any that is refused needs a reload."""

    edits_all_of_ecn: bool
    """Otherwise only the three numbers of a WRED profile's green ramp may change."""
    adds_buffer_profiles: bool
    """A whole BUFFER_PROFILE entry may come or go."""


_SINCE_RELEASE = {
    202505: UpdaterLimits(edits_all_of_ecn=False, adds_buffer_profiles=False),
    202511: UpdaterLimits(edits_all_of_ecn=True, adds_buffer_profiles=True),
}


def updater_limits(release: str | None) -> UpdaterLimits:
    """Return a release's limits. For an unknown release they are the newest, and the widest."""
    if not (release and release.isdecimal()):
        return _SINCE_RELEASE[max(_SINCE_RELEASE)]
    reached = [first for first in _SINCE_RELEASE if first <= int(release)]
    return _SINCE_RELEASE[max(reached, default=min(_SINCE_RELEASE))]
