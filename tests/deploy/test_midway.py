"""A push joins no two tenants on its way, and pushes nothing that is not verified."""

import pytest

from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.targets import find_targets
from fabricgen.deploy.changes.waves import Wave
from fabricgen.deploy.rollout.guards import RolloutPlan
from fabricgen.deploy.rollout.midway import states_between_waves
from fabricgen.deploy.rollout.outcome import Options, Step
from tests.deploy import boxes, devices
from tests.support import fabricgen
from tests.verify.seeding import built, small


def tenant(name, id, *servers):
    return {"name": name, "id": id, "servers": [f"gpu00{number}" for number in servers]}


def objections(old, new, limit, unreachable=(), **options):
    """Of a push of `new` to the devices in `limit`, one a wave, while all devices run `old`."""
    targets = find_targets(new.topology, list(new.manifest.files))
    running = {name: target.built_files(old) for name, target in targets.items()}
    plan = RolloutPlan(
        build=new,
        options=Options(**options),
        targets=targets,
        steps={
            name: Step(running[name], targets[name].built_files(new), ConfigChange("x"))
            for name in limit
        },
        changes=dict.fromkeys(limit, ConfigChange("x")),
        waves=[Wave((name,), ()) for name in limit],
        read_running=lambda names: {n: running[n] for n in names if n not in unreachable},
    )
    return [(each.message, each.needs_flag) for each in states_between_waves(plan)]


RED = built(small(tenants=[tenant("red", 1, 1, 2)]))


def test_a_vni_that_is_live_on_a_device_outside_the_limit_is_not_taken():
    green = built(small(tenants=[tenant("green", 1, 4)]))
    ((message, needs_flag),) = objections(RED, green, ["leaf04"], allow_outage=True)
    assert message.startswith("VNI 50001 is tenant red's on leaf01")
    assert not needs_flag
    ((message, needs_flag),) = objections(RED, green, ["leaf04"], ["leaf01", "leaf02"])
    assert ("leaf01, leaf02 could not be read" in message, needs_flag) == (True, True)


def test_a_tenant_with_an_id_of_its_own_is_added():
    both = built(small(tenants=[tenant("green", 2, 4), tenant("red", 1, 1, 2)]))
    assert objections(RED, both, ["leaf04"]) == []


def test_a_live_p_key_is_not_taken():
    old, new = (
        built(small({"type": "infiniband"}, tenants=[tenant(name, 1, server)]))
        for name, server in (("red", 3), ("green", 4))
    )
    ((message, _),) = objections(old, new, ["gpu001", "gpu002"])
    assert message.startswith("P_Key 0x0101 is tenant red's")


def test_nics_that_are_parted_between_waves_are_an_outage():
    moved = built(small(tenants=[tenant("red", 5, 1, 2)]))
    ((message, needs_flag),) = objections(RED, moved, ["leaf01", "leaf02"])
    assert (message.startswith("After wave 1, 128 pairs"), needs_flag) == (True, True)
    assert objections(RED, moved, ["leaf01", "leaf02"], allow_outage=True) == []


@devices.needs_devices
@pytest.mark.parametrize("platform", ["eos", "cumulus"])
@pytest.mark.slow
def test_the_command_reads_the_live_tenant_from_the_switch(platform, tmp_path):
    with boxes.configured(platform, tmp_path) as box:
        red = box.build(tmp_path / "red", boxes.FIRST, tenants=[tenant("red", 1, 1)])
        run = box.push(red, "--allow-outage", "--timeout", 2)
        assert run.status == 0, run.stdout
        green = box.build(tmp_path / "green", boxes.FIRST, tenants=[tenant("green", 1, 1)])
        run = box.push(green, "--allow-outage")
        assert run.status == 1
        assert run.json["refusals"][0].startswith("VNI 50001 is tenant red's on leaf01")
        assert "green" not in box.read()


@pytest.mark.slow
def test_a_build_that_is_not_verified_is_refused_before_any_login(tmp_path):
    (tmp_path / "own/dnos").mkdir(parents=True)
    (tmp_path / "own/dnos/unconfirmed.j2").write_text("")
    (tmp_path / "intent.yaml").write_text("gpus: 16\nfabric: drivenets\ntemplates: own\n")
    assert fabricgen("build", "intent.yaml", "-o", "b", cwd=tmp_path).returncode == 0
    result = fabricgen("push", "b", "--commit", cwd=tmp_path)
    assert result.returncode == 1
    assert "The build is not verified" in result.stdout + result.stderr
