"""uec.yaml: vendor-neutral settings of Ultra Ethernet NICs."""

from typing import Any

CHOICES: dict[str, tuple[str, list[int | bool | str]]] = {
    "version": ("Version of this format.", [1]),
    "profile": ("Capability profile of the NIC.", ["ai-base", "ai-full", "hpc"]),
    "delivery": ("Reliable unordered, or reliable ordered.", ["rud", "rod"]),
    "spraying": ("The entropy changes from packet to packet.", [True, False]),
    "congestion_control": ("Driven by the sender, or by the receiver.", ["nscc", "rccc"]),
}
CLASSES = {
    "data": "Data, which a switch may trim.",
    "control": "Acknowledgements and credits.",
    "trimmed": "Packets that a switch has trimmed. Absent without trimming.",
}


def uec_schema() -> dict[str, Any]:
    """Return the JSON Schema of uec.yaml."""
    traffic_class = _closed(
        {
            "dscp": {"type": "integer", "minimum": 0, "maximum": 63},
            "priority": {"type": "integer", "minimum": 0, "maximum": 7},
        }
    )
    classes = _closed(
        {name: {"description": text, **traffic_class} for name, text in CLASSES.items()}
    )
    classes["required"].remove("trimmed")
    choices = {
        key: {"description": text, "enum": values} for key, (text, values) in CHOICES.items()
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "uec.yaml",
        "description": "Vendor-neutral settings of a host's Ultra Ethernet NICs.",
        **_closed({**choices, "classes": classes}),
        "if": {"properties": {"delivery": {"const": "rod"}}},
        "then": {"properties": {"spraying": {"const": False}}},
    }


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
