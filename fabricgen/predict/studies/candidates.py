"""One cluster's intent, turned into one for each fabric type."""

from collections.abc import Callable
from functools import partial

from fabricgen.intent.load import with_fabric_type, without
from fabricgen.intent.resolve import resolve
from fabricgen.intent.schema.root import Intent

_TUNED_QUEUE_PAIRS = 8


def fabric_variants(intent: Intent) -> dict[str, Callable[[], Intent]]:
    """Each raises InputError if the cluster cannot be built that way."""
    others = ("spectrum-x", "infiniband", "uec", "drivenets")
    return {
        "roce-ecmp": partial(_plain_roce, intent),
        "roce-tuned": partial(_tuned_roce, intent),
        **{name: partial(with_fabric_type, intent, name) for name in others},
    }


def _plain_roce(intent: Intent) -> Intent:
    """As NCCL comes: each connection is one flow, hashed onto one path."""
    stated = _stated_roce(intent)
    changes = {
        "fabric": without(stated.fabric, "load_balancing"),
        "nccl": stated.nccl.model_copy(update={"queue_pairs": 1}),
    }
    return resolve(stated.model_copy(update=changes))


def _tuned_roce(intent: Intent) -> Intent:
    """The same boxes with several queue pairs a connection, and whatever balancing is stated."""
    stated = _stated_roce(intent)
    pairs = stated.nccl.queue_pairs or 1
    nccl = stated.nccl.model_copy(
        update={"queue_pairs": pairs if pairs > 1 else _TUNED_QUEUE_PAIRS}
    )
    return resolve(stated.model_copy(update={"nccl": nccl}))


def _stated_roce(intent: Intent) -> Intent:
    roce = with_fabric_type(intent, "roce")
    stated: Intent = roce.origin.stated or roce
    return stated
