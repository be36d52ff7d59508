import pytest

from fabricgen.verify.run import verify_build
from tests.verify.seeding import built, config_findings, corpus

CORPUS = corpus()


@pytest.mark.parametrize("name", CORPUS)
def test_a_seeded_fault_is_caught_at_its_device(name):
    seed = CORPUS[name]
    verdict = verify_build(seed.build())
    assert verdict.ok == (seed.severity == "warning")
    assert {finding.device for finding in config_findings(verdict)} == {seed.device}
    assert (seed.check, seed.severity) in {(f.check, f.severity) for f in verdict.findings}
    assert len(config_findings(verdict)) <= 2, "one root cause must not give many findings"
    assert all(finding.file and finding.message and finding.fix for finding in verdict.findings)


@pytest.mark.parametrize(
    "intent", sorted({seed.intent for seed in CORPUS.values()}), ids=lambda _: ""
)
def test_the_fabric_is_clean_before_a_fault_is_seeded(intent):
    verdict = verify_build(built(intent))
    assert verdict.ok
    assert config_findings(verdict) == ()
