from fabricgen.deploy.changes.change import ConfigChange
from fabricgen.deploy.changes.targets import find_targets
from fabricgen.deploy.changes.waves import WavePlanner
from tests.verify.seeding import built, small


def test_the_two_subnet_managers_never_change_together():
    """With a tenant on the first server, neither manager is the canary that goes alone anyway."""
    tenants = [{"name": "red", "id": 1, "servers": ["gpu001"]}]
    build = built(small({"type": "infiniband"}, tenants=tenants))
    managers = set(build.topology.subnet_managers)
    assert managers == {"gpu002", "gpu003"}
    targets = find_targets(build.topology, list(build.manifest.files))
    changes = dict.fromkeys(targets, ConfigChange("x"))
    waves = WavePlanner(build.topology).plan(list(targets.values()), changes, 16, False)
    assert [len(managers & set(wave.devices)) for wave in waves] == [0, 1, 1]
