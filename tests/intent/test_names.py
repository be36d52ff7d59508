import os
import subprocess

import pytest

from fabricgen.intent.names import compress_names, count_names, expand_names
from tests.support import needs_programs

RANGES = ["gpu[001-003,007]", "leaf[01-128]", "gpu[9-11]", "gpu[3,1]", "gpu1[1-2]", "login"]


@needs_programs("scontrol")
@pytest.mark.parametrize("text", RANGES)
def test_a_range_means_what_it_means_to_slurm(text, tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=c\nSlurmctldHost=localhost\n")

    def slurm(hostlist):
        command = ["scontrol", "show", "hostnames", hostlist]
        env = {"SLURM_CONF": str(tmp_path / "slurm.conf"), "PATH": os.environ["PATH"]}
        return subprocess.check_output(command, env=env, text=True).split()

    names = list(expand_names(text))
    assert names == slurm(text)
    assert count_names(text) == len(names)
    assert sorted(slurm(compress_names(names))) == sorted(names)


@pytest.mark.parametrize("text", ["gpu[3-1]", "gpu[1,,2]", "gpu[1-200000]"])
def test_an_unusable_range_is_refused(text):
    with pytest.raises(ValueError, match="not a usable range"):
        list(expand_names(text))
