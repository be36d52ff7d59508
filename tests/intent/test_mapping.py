"""An intent given as a mapping, or varied in memory, is the one that a file would give."""

from fractions import Fraction

import pytest
import yaml

from fabricgen.errors import InputError
from fabricgen.intent.load import dump_intent, load, parse_intent
from fabricgen.intent.mapping import intent_of_mapping, varied
from tests.support import ROOT

EXAMPLES = sorted((ROOT / "intents").glob("*.yaml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_is_the_same_as_a_mapping_and_when_nothing_is_varied(path, monkeypatch):
    intent = load(path)
    assert varied(intent, {}) == intent
    monkeypatch.chdir(path.parent)
    as_mapping = intent_of_mapping(yaml.load(path.read_text(), yaml.BaseLoader))
    assert dump_intent(as_mapping) == dump_intent(intent)


def test_pythons_own_values_mean_what_their_text_does():
    fabric = {"type": "roce", "oversubscription": Fraction(3, 2)}
    mapping = {"gpus": 64, "fabric": fabric, "qos": {"pfc": False}, "drained": ("spine01",)}
    text = (
        "{gpus: 64, fabric: {type: roce, oversubscription: '3:2'}, qos: {pfc: no}, "
        "drained: spine01}"
    )
    assert intent_of_mapping(mapping) == parse_intent(text)


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({"gpus": 1024}, "{gpus: 1024, fabric: {type: roce, spines: 4}}"),
        ({"fabric.type": "uec"}, "{gpus: 64, fabric: {type: uec, spines: 4}}"),
        ({"fabric": {"os": "eos"}}, "{gpus: 64, fabric: {type: roce, spines: 4, os: eos}}"),
        ({"fabric": "infiniband"}, "{gpus: 64, fabric: infiniband}"),
        ({"Fabric.Spines": None}, "{gpus: 64, fabric: roce}"),
        ({"qos.pfc": False}, "{gpus: 64, fabric: {type: roce, spines: 4}, qos: {pfc: false}}"),
    ],
)
def test_a_variant_gets_its_defaults_afresh(changes, text):
    intent = parse_intent("{gpus: 64, fabric: {type: roce, spines: 4}}")
    assert varied(intent, changes) == parse_intent(text)
    assert (intent.gpus, intent.fabric.spines) == (64, 4)


def test_mistakes_are_input_errors():
    intent = intent_of_mapping({"gpus": 64, "fabric": "roce"})
    with pytest.raises(InputError, match="did you mean 'spines'"):
        varied(intent, {"fabric.spins": 2})
    with pytest.raises(InputError, match="unknown key 'gpu'"):
        varied(intent, {"gpu": None})
    with pytest.raises(InputError, match="expected a whole number"):
        varied(intent, {"gpus": True})
    endless = {}
    endless["fabric"] = endless
    with pytest.raises(InputError, match="nested"):
        intent_of_mapping(endless)
