"""`fabricgen pin`."""

from fabricgen.cli.build import IntentArgument
from fabricgen.cli.console import JsonOption, print_json


def pin(intent: IntentArgument, as_json: JsonOption = False) -> None:
    """Write the tenants' missing ids into the intent file, and keep its comments."""
    from fabricgen.intent.pin import pin_tenant_ids

    ids = pin_tenant_ids(intent)
    if as_json:
        print_json({"ok": True, "intent": str(intent), "pinned": ids})
    elif ids:
        print("\n".join(f"{name}: id {id}" for name, id in ids.items()))
        print(f"Wrote the ids into {intent}.")
    else:
        print(f"Every tenant in {intent} has an id. Nothing was changed.")
