"""The type alone gives a build; what a platform cannot do is refused, or named as unused."""

import pytest

from fabricgen.errors import InputError
from fabricgen.render.source import build_of
from fabricgen.verify.run import verify_build
from tests.strategies import TYPES, intent_of
from tests.support import fabricgen
from tests.verify.seeding import TENANTS, config_findings


@pytest.mark.parametrize("kind", TYPES)
def test_changing_the_type_alone_gives_a_clean_build(kind):
    intent = intent_of(gpus=160, fabric=kind, tenants=TENANTS, system={"ntp": ["192.0.2.1"]})
    assert config_findings(verify_build(build_of(intent))) == ()


@pytest.mark.parametrize(
    ("fabric", "keys", "reason"),
    [
        ({"type": "roce", "load_balancing": "adaptive"}, {}, "SONiC has no adaptive routing"),
        ({"type": "roce", "sharp": True}, {}, "only on InfiniBand"),
        ({"type": "roce", "congestion_control": "nscc"}, {}, "RoCE has no nscc"),
        ({"type": "roce", "congestion_control": "none"}, {"qos": {"pfc": False}}, "neither PFC"),
        ({"type": "spectrum-x"}, {"qos": {"roce_priority": 4}}, "roce_priority 3 only"),
        ({"type": "spectrum-x", "release": "5.9"}, {}, "older than 5.14"),
        ({"type": "uec", "load_balancing": "spray"}, {"uec": {"delivery": "rod"}}, "rules out"),
        (
            {"type": "infiniband", "sharp": True},
            {"infiniband": {"subnet_manager": "opensm"}},
            "needs NVIDIA's subnet manager",
        ),
    ],
)
def test_what_a_platform_cannot_do_is_refused(fabric, keys, reason):
    with pytest.raises(InputError, match=reason):
        intent_of(gpus=64, fabric=fabric, **keys)


@pytest.mark.parametrize("command", ["plan", "build"])
def test_a_setting_without_effect_is_named(command, tmp_path):
    (tmp_path / "pod.yaml").write_text("{gpus: 8, fabric: infiniband, qos: {roce_dscp: 24}}")
    output = fabricgen(command, "pod.yaml", cwd=tmp_path).stdout
    assert "Without effect: qos.roce_dscp: InfiniBand has neither DSCPs nor BGP." in output
