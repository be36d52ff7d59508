"""Patches in an intent. Each is config text, a list, or nested keys."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from fabricgen.intent.scalars import Line, Name, OneOrMany, Section

MAX_PATCH_LINES = 200_000
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]")


def _count_lines(value: Any) -> int:
    """Raises ValueError for what a config cannot hold. The message quotes nothing of it."""
    if isinstance(value, dict):
        if any("\n" in key or not key.strip() for key in value):
            raise ValueError("a key is empty or has several lines; write each key on one line")
        return sum(map(_count_lines, (*value, *value.values())))
    if isinstance(value, list):
        return sum(map(_count_lines, value))
    if value is not None and _CONTROL.search(value):
        raise ValueError("the patch holds a control character; remove it")
    return 1 + (value or "").count("\n")


def _checked(patch: Any) -> Any:
    if _count_lines(patch) > MAX_PATCH_LINES:
        raise ValueError(
            f"the limit is {MAX_PATCH_LINES:,} keys, values and lines; use a template of your own"
        )
    return patch


Patch = Annotated[Any, AfterValidator(_checked)]


class AsFound(Section):
    """What `import` wrote to keep a running fabric's configs as they are."""

    config: dict[Name, Patch] = Field(default={})
    """Patches that undo what a build would change in the ports, the routing and the rest."""
    qos: dict[Name, Patch] = Field(default={})
    """Patches that put the site's QoS in the place of a build's."""
    digests: Annotated[tuple[Line, ...], OneOrMany] = ()
    """Fingerprints of the QoS and routing keys at the import. Where those keys are changed, the
    patches give way."""

    def __bool__(self) -> bool:
        return bool(self.config or self.qos)
