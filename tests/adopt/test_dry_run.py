"""Import, build, and a real dry-run push to lab switches that run the hand-written configs."""

import pytest

from fabricgen.render.build import write_build
from fabricgen.render.source import topology_of
from tests.adopt import handmade
from tests.adopt.importing import imported
from tests.deploy import devices
from tests.deploy.fabric import site

pytestmark = devices.needs_devices

SWITCHES = {"leaf-r2": "192.0.2.12", "agg-a": "192.0.2.15"}


@pytest.mark.slow
def test_a_dry_run_changes_nothing(tmp_path):
    imported(tmp_path, handmade.saved())
    write_build(topology_of(tmp_path / "out/intent.yaml"), tmp_path / "build")

    def prepare(lab):
        for name in SWITCHES:
            tables = handmade.config_db(name, "frr.conf")
            devices.make_sonic(lab[name], tables, handmade.frr_conf(name))
        return {name: {} for name in SWITCHES}

    with site(tmp_path, SWITCHES, prepare) as lab:
        limit = ("--limit", ",".join(SWITCHES))
        run = lab.run("push", tmp_path / "build", *limit, "--json", BGP_PASSWORD=handmade.PASSWORD)
    assert run.status == 0, run.stdout
    assert handmade.PASSWORD not in run.stdout
    assert handmade.TACACS_KEY not in run.stdout
    assert run.each("diff") == dict.fromkeys(SWITCHES, "")
