"""What `diff` says of the states between waves, and of weakened gates and new waivers."""

import json

import pytest

from fabricgen.deploy.changes.change import Impact
from fabricgen.report.markdown import review_markdown
from fabricgen.review.review import review_change
from tests.support import fabricgen
from tests.verify.seeding import built, replace, small

FABRICS = [{"os": "sonic"}, {"os": "eos"}, {"os": "cumulus"}]
FABRICS += [{"type": "drivenets"}, {"type": "infiniband"}]


def tenant(name, id, *servers):
    return {"name": name, "id": id, "servers": [f"gpu00{number}" for number in servers]}


def review(old, new):
    builds = (built(each) if isinstance(each, str) else each for each in (old, new))
    return review_change(*builds, simulate=False)


@pytest.mark.parametrize("fabric", FABRICS, ids=str)
def test_a_live_identifier_is_not_handed_to_another_tenant(fabric):
    old = small(fabric, tenants=[tenant("red", 1, 1, 2)])
    new = small(fabric, tenants=[tenant("green", 1, 3, 4), tenant("red", 2, 1, 2)])
    found = review(old, new)
    assert found.verifies
    assert found.refused
    assert "is tenant red's" in found.rollout.leaks[0]
    assert "would become tenant green's" in found.rollout.leaks[0]


@pytest.mark.parametrize("fabric", FABRICS, ids=str)
@pytest.mark.parametrize(
    "tenants",
    [
        [tenant("green", 3, 4), tenant("red", 1, 1, 2), tenant("blue", 2, 3)],
        [tenant("red", 1, 1, 3), tenant("blue", 2, 2)],
        [tenant("blue", 2, 1, 2, 3)],
    ],
    ids=["added", "servers swapped", "removed"],
)
def test_tenants_that_keep_their_ids_may_change_freely(fabric, tenants):
    old = small(fabric, tenants=[tenant("red", 1, 1, 2), tenant("blue", 2, 3)])
    found = review(old, small(fabric, tenants=tenants))
    assert (found.rollout.leaks, found.rollout.pairs_cut.count) == ((), 0)
    assert max(group.impact for group in found.configs.groups) is Impact.INTERRUPTS


@pytest.mark.parametrize("kind", ["roce", "spectrum-x", "uec", "infiniband"])
def test_one_more_leaf_is_no_outage(kind):
    fabric = f"{{type: {kind}, servers_per_leaf: 1, spines: 2}}"
    sides = (f"{{gpus: {gpus}, max_gpus: 32, wiring: tor, fabric: {fabric}}}" for gpus in (16, 24))
    assert max(group.impact for group in review(*sides).configs.groups) < Impact.OUTAGE


@pytest.mark.parametrize("os", ["sonic", "eos", "cumulus"])
@pytest.mark.parametrize(
    ("spines", "keys", "reason"),
    [
        (2, {"routing": {"password_secret": "BGP"}}, "until their other ends have changed too"),
        (2, {"qos": {"roce_dscp": 34}}, "no order of switches and servers stays lossless"),
        (1, {"routing": {"keepalive_s": 1}}, "is the only way up for leaf01"),
        (2, {"routing": {"keepalive_s": 1}}, None),
    ],
    ids=["password", "class", "only spine", "one of two spines"],
)
def test_diff_rates_the_devices_together_as_push_does(os, spines, keys, reason):
    fabric = {"os": os, "spines": spines}
    base = {"qos": {"roce_dscp": 42}}  # Cumulus would go on protecting the default DSCP.
    worst = review(small(fabric, **base), small(fabric, **base | keys)).configs.groups[0]
    assert worst.impact is (Impact.OUTAGE if reason else Impact.INTERRUPTS)
    assert reason is None or reason in worst.reasons[0]


@pytest.mark.slow
def test_a_new_tenant_listed_first_without_ids_makes_diff_refuse(tmp_path):
    red, green = tenant("red", None, 1, 2), tenant("green", None, 3, 4)
    (tmp_path / "old.yaml").write_text(small(tenants=[red]))
    (tmp_path / "new.yaml").write_text(small(tenants=[green, red]))
    result = fabricgen("diff", "old.yaml", "new.yaml", "--no-simulate", cwd=tmp_path)
    assert result.returncode == 1
    assert result.stdout.startswith("REFUSED: VNI 50001 is tenant red's on leaf01")
    result = fabricgen("diff", "old.yaml", "new.yaml", "--no-simulate", "--json", cwd=tmp_path)
    assert json.loads(result.stdout)["refused"]


def test_a_leak_through_route_targets_is_found_in_the_state_that_has_it():
    """Blue takes, by hand, the route target that red gives up in the same change."""
    clean = built(small({"os": "eos"}, tenants=[tenant("red", 1, 1, 2), tenant("blue", 2, 3, 4)]))

    def with_targets(red, blue):
        edits = {}
        for leaf, number in (("leaf01", red), ("leaf02", red), ("leaf03", blue), ("leaf04", blue)):
            edit = replace(
                f"configs/{leaf}/eos.cfg", r"(route-target .* )\S+$", rf"\g<1>1:{number}", 0
            )
            edits |= edit(clean)
        return clean.edited(edits)

    found = review(with_targets(red=7, blue=8), with_targets(red=8, blue=9))
    assert found.rollout.leaks[0].startswith(
        "After wave 1, tenant red on leaf01 reaches tenant blue"
    )


def test_a_tenant_that_changes_its_id_is_cut_apart_between_waves():
    found = review(*(small(tenants=[tenant("red", id, 1, 2)]) for id in (1, 5)))
    assert not found.refused
    assert found.pairs_lost.count == 0
    assert (found.rollout.pairs_cut.count, found.rollout.cut_after_wave) == (2 * 8 * 8, 1)
    assert "Between waves, up to 128 pairs of NICs have no path" in review_markdown(found)


GATE = {"collective": "all_reduce", "size": "1G", "min_busbw_gb_s": 250, "spines_down": 1}
WAIVER = {"check": "headroom", "device": "leaf0[12]", "reason": "measured"}


@pytest.mark.parametrize(
    ("gates", "waivers", "first_line"),
    [
        ([GATE | {"min_busbw_gb_s": 1}], [WAIVER], "gate weakened"),
        ([GATE | {"spines_down": 0}], [WAIVER], "gate weakened"),
        ([GATE | {"size": "8G"}], [WAIVER], "gate removed"),
        ([], [WAIVER], "gate removed"),
        ([GATE], [WAIVER, {"check": "tenant-isolation", "reason": "x"}], "new waiver of tenant-"),
        ([GATE], [WAIVER | {"device": "leaf*"}], "new waiver of headroom"),
        ([GATE | {"min_busbw_gb_s": 300, "max_time_us": 9000}], [WAIVER], None),
        ([GATE], [WAIVER | {"device": "leaf01", "reason": "another"}], None),
    ],
)
def test_weaker_safeguards_open_the_comment(gates, waivers, first_line):
    found = review(small(gates=[GATE], waivers=[WAIVER]), small(gates=gates, waivers=waivers))
    first = review_markdown(found).split("\n")[2]
    assert first.startswith(f"- Safeguard: {first_line}" if first_line else "- No device")
