"""NCCL's choices and connections, without the packet engine."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fabricgen.errors import InputError
from fabricgen.formats.collectives import COLLECTIVES
from fabricgen.intent.catalogue.lookup import built_in, entry
from fabricgen.predict.nccl.choose import idle_time_ns, schedule_of
from fabricgen.predict.nccl.connections import connect, tree_parents
from fabricgen.predict.nccl.schedule import nic_load
from fabricgen.predict.nccl.settings import NcclSettings
from fabricgen.predict.nccl.shape import CommunicatorShape
from fabricgen.predict.sampling.schedule_flows import exchange_order
from fabricgen.predict.workloads.collectives import bus_factor
from tests.predict.machines import GIB, KIB, MIB


def shape(gpu="h100", servers=2, per_server=8, sharp=False, **variables):
    settings = NcclSettings({"NCCL_COLLNET_ENABLE": "1", **variables})
    model = entry(built_in().gpus, gpu)
    return CommunicatorShape(
        model, servers, per_server, per_server, 50.0, 49.0, 1300, sharp, settings
    )


@pytest.mark.parametrize(
    ("job", "collective", "size", "algorithm", "protocol"),
    [
        (shape(), "all_reduce", 8, "tree", "ll"),
        (shape(), "all_reduce", MIB, "tree", "ll128"),
        (shape(), "all_reduce", GIB, "nvls_tree", "simple"),
        (shape(NCCL_NVLS_ENABLE="0"), "all_reduce", GIB, "ring", "simple"),
        (shape(servers=1), "all_reduce", GIB, "nvls", "simple"),
        (shape(servers=16), "all_reduce", 16 * GIB, "ring", "simple"),
        (shape(servers=16, sharp=True), "all_reduce", GIB, "nvls_sharp", "simple"),
        (
            shape("b200", 16, sharp=True, NCCL_NVLS_ENABLE="0"),
            "all_reduce",
            GIB,
            "collnet",
            "simple",
        ),
        (shape("a100", 1), "all_reduce", GIB, "ring", "simple"),
        (shape("mi300x", 4), "all_reduce", 8 * GIB, "ring", "simple"),
        (shape(servers=64, per_server=1), "all_gather", 4 * MIB, "pat", "simple"),
        (shape(), "all_gather", KIB, "ring", "ll"),
        (shape(NCCL_ALGO="^NVLSTree,Ring"), "all_reduce", GIB, "tree", "simple"),
        (shape(NCCL_ALGO="ring;allreduce:tree", NCCL_PROTO="LL"), "all_reduce", GIB, "tree", "ll"),
        (shape(NCCL_ALGO="ring;allreduce:tree"), "broadcast", 8 * GIB, "ring", "simple"),
    ],
)
def test_the_algorithm_follows_size_hardware_and_settings(
    job, collective, size, algorithm, protocol
):
    found = schedule_of(job, collective, size)
    assert (found.algorithm, found.protocol) == (algorithm, protocol)


@pytest.mark.parametrize(
    ("collective", "forced", "words"),
    [
        ("all_reduce", "sharp", "fabric.sharp"),
        ("broadcast", "tree", "it can use ring"),
        ("all_reduce", "butterfly", "unknown algorithm 'butterfly'"),
    ],
)
def test_what_cannot_be_forced_is_refused(collective, forced, words):
    with pytest.raises(InputError, match=words):
        schedule_of(shape(), collective, GIB, forced)


def test_a_peer_gets_fewer_channels_as_the_job_grows():
    def channels(servers, **variables):
        return schedule_of(shape(servers=servers, **variables), "sendrecv", GIB).channels

    assert [channels(servers) for servers in (4, 8, 16)] == [4, 2, 1]
    assert channels(16, NCCL_NCHANNELS_PER_NET_PEER="4") == 4


@given(
    st.sampled_from([gpu.id for gpu in built_in().gpus]),
    st.integers(1, 3000),
    st.sampled_from([1, 2, 3, 4, 8]),
    st.sampled_from(COLLECTIVES[:7]),
    st.integers(0, 40).flatmap(lambda power: st.integers(1 << power, 2 << power)),
    st.booleans(),
)
def test_no_schedule_beats_the_nics(gpu, servers, per_server, collective, size, sharp):
    job = shape(gpu, max(servers, 3 - per_server), per_server, sharp)
    time_ns = idle_time_ns(job, schedule_of(job, collective, size))
    assert 1000 < time_ns < np.inf
    # Whatever the algorithm, a server must take in what the others hold.
    share = 1 if collective in ("all_reduce", "broadcast", "reduce") else 1 - 1 / job.servers
    if job.servers > 1:
        assert time_ns >= size * share / (job.nics * job.nic_gb_s)


@given(st.integers(2, 40), st.sampled_from(["all_reduce", "all_gather"]), st.integers(26, 34))
def test_a_ring_sends_what_bus_bandwidth_counts(servers, collective, power):
    job = shape(servers=servers)
    ring = schedule_of(job, collective, 1 << power, "ring", "simple")
    sent = ring.steps * ring.connections * ring.slice_bytes
    assert sent == pytest.approx(bus_factor(collective, job.ranks) * (1 << power), rel=1e-3)


def test_the_trees_of_twelve_servers_are_those_that_nccl_documents():
    first = {1: 2, 3: 2, 5: 6, 7: 6, 9: 10, 11: 10, 2: 4, 6: 4, 4: 8, 10: 8, 8: 0}
    assert tree_parents(12, 0) == first
    assert tree_parents(12, 1) == {11 - child: 11 - parent for child, parent in first.items()}


@pytest.mark.parametrize("servers", [*range(2, 20), 63, 64, 100])
def test_connections_load_the_nics_as_the_closed_form_says(servers):
    job = shape(servers=servers, per_server=1)
    for pattern in ("ring", "chain", "tree", "pat"):
        found = connect(pattern, servers, channels=2, nics=1)
        assert (found.dst[found.feeder] == found.src[found.fed]).all()
        assert np.bincount(found.src, found.parts).max() == nic_load(job, pattern, 2)
    assert Counter(exchange_order(servers)) == Counter(range(1, servers))


@pytest.mark.parametrize(
    ("listed", "used"),
    [
        ("", "0 1 10"),
        ("mlx5_1", "1 10"),
        ("=mlx5_1:1", "1"),
        ("^=mlx5_1", "0 10"),
        ("^mlx5_1", "0"),
    ],
)
def test_device_lists_are_read_as_nccl_reads_them(listed, used):
    settings = NcclSettings({"NCCL_IB_HCA": listed})
    assert [n for n in ("0", "1", "10") if settings.uses_device(f"mlx5_{n}")] == used.split()
