import json

import pytest

from fabricgen.buildfolder.manifest import digest
from fabricgen.errors import InputError
from fabricgen.intent.load import load, parse_intent
from fabricgen.render.build import write_build
from fabricgen.topology.expand import expand


@pytest.fixture
def built(tmp_path):
    intent = parse_intent("{gpus: 8, fabric: roce, materials: {prices: {rack: 12.3450}}}")
    write_build(expand(intent), tmp_path)
    return tmp_path / "intent.yaml"


def test_a_written_price_is_unambiguous_wherever_the_file_is_copied(built):
    assert parse_intent(built.read_text()).materials.prices == {"rack": 12.345}


def test_a_price_that_an_earlier_release_wrote_loads_but_one_that_a_user_typed_is_refused(built):
    built.write_text(built.read_text().replace("'12.3450'", "12.345"))
    with pytest.raises(InputError, match="ambiguous"):
        load(built)
    path = built.with_name("manifest.json")
    manifest = json.loads(path.read_text())
    manifest["files"]["intent.yaml"] = digest(built.read_bytes())
    path.write_text(json.dumps(manifest))
    assert load(built).materials.prices == {"rack": 12.345}
