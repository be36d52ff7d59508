"""One cluster's intent, turned into one for each fabric type."""

from collections.abc import Callable, Sequence
from functools import partial

from fabricgen.errors import InputError, Problem
from fabricgen.intent.load import with_fabric_type, without
from fabricgen.intent.resolve import resolve
from fabricgen.intent.schema.root import Intent
from fabricgen.spelling import did_you_mean, key_of

_TUNED_QUEUE_PAIRS = 8


def fabric_variants(intent: Intent, types: Sequence[str] = ()) -> dict[str, Callable[[], Intent]]:
    """Return the candidates that `types` name, or all. `roce` names both of its kinds.

    Each raises InputError if the cluster cannot be built that way.
    """
    others = ("spectrum-x", "infiniband", "uec", "drivenets")
    variants: dict[str, Callable[[], Intent]] = {
        "roce-ecmp": partial(_plain_roce, intent),
        "roce-tuned": partial(_tuned_roce, intent),
        **{name: partial(with_fabric_type, intent, name) for name in others},
    }
    choices = {key_of(name): [name] for name in variants} | {"roce": ["roce-ecmp", "roce-tuned"]}
    chosen = []
    for word in (word.strip() for listed in types for word in listed.split(",")):
        if key_of(word) not in choices:
            fix = did_you_mean(word, ("roce", *variants))
            raise InputError(Problem(f"--types: there is no type of fabric {word[:40]!r}", fix))
        chosen += choices[key_of(word)]
    return {name: variants[name] for name in chosen or variants}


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
