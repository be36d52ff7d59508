"""What the library's protocols cost, on any GPU. benchmarks/fit.py fits these figures."""

from dataclasses import dataclass

PAYLOAD_SHARE = {"ll": 1 / 2, "ll128": 120 / 128, "simple": 1.0}
"""The rest of what LL and LL128 send is flags, which spare the receiver a memory fence."""


@dataclass(frozen=True, slots=True)
class ProtocolTiming:
    """The costs that differ between the LL, LL128 and Simple protocols."""

    start_us: float
    """Added to the GPU's own."""
    hops: float
    """A hop inside a server, in the GPU's `hop_us`."""
    proxies: float
    """The host's part of a network hop, in the GPU's `proxy_us`."""
    step_us: float
    """A thread block's time for each slice, beside copying it."""
    block_share: float
    """The part of the GPU's `block_gb_s` that the protocol's loads and stores reach."""
    wait_share: float
    """The part of a slice's copy that the next GPU waits for. LL's flags let it start early."""


@dataclass(frozen=True, slots=True)
class Timing:
    """The library's fitted costs."""

    ll: ProtocolTiming = ProtocolTiming(
        start_us=0.0, hops=1.0, proxies=1.0, step_us=0.26, block_share=0.146, wait_share=0.659
    )
    ll128: ProtocolTiming = ProtocolTiming(
        start_us=7.83, hops=3.15, proxies=1.57, step_us=0.932, block_share=0.806, wait_share=0.214
    )
    simple: ProtocolTiming = ProtocolTiming(
        start_us=4.24, hops=8.67, proxies=1.77, step_us=3.02, block_share=1.0, wait_share=1.0
    )
    tree_block_share: float = 0.6
    """A tree's block reduces upwards and broadcasts downwards at once."""
    ring_chunk_us: float = 8.9
    """The least time between two chunks, of 32 KiB or more, of a ring that crosses the network."""
    chain_wait_share: float = 0.197
    """Scales `wait_share` in a broadcast or reduce, which start sooner than whole chunks allow."""
    nvls_copy_share: float = 0.653
    """A block's time for an NVLS chunk, over the chunk's time on the links."""
    nvls_start_us: float = 13.7
    """NVLS's barriers, beside the GPU's `start_us`."""
    nvls_network_start_us: float = 39.6
    """The same when the sum goes on to other servers."""
    nvls_fill_steps: float = 1.01
    """Steps that the scatter and reduction take to start, and the broadcast and gather to end."""
    stagger_share: float = 0.23
    """The part of one process's launches on several GPUs that the first GPU spends waiting."""
    p2p_start_us: float = 3.64
    """Of a send and its receive, beside the GPU's `start_us`."""
    p2p_block_gb_s: float = 21.1
    """What one channel copies for one peer."""
    p2p_step_us: float = 1.54
    """Its time for each chunk that goes to the network, beside copying it."""
    post_us: float = 1.13
    """The proxy thread's time for each such chunk. A GPU's channels share one thread."""
    p2p_enqueue_us: float = 0.819
    """The host's time to queue a send and its receive."""
    p2p_link_share: float = 0.963
    """The part of `scale_up_gb_s` that is reached with many peers at once."""
    many_peer_share: float = 0.934
    """The part of a NIC's rate that is reached with several peers, who are never all ready."""
    exchange_jitter_us: float = 18.8
    """As the GPU's `jitter_us`, for an all-to-all over the network."""

    def of(self, protocol: str) -> ProtocolTiming:
        """Return the costs of the protocol with this name."""
        return {"ll": self.ll, "ll128": self.ll128, "simple": self.simple}[protocol]
