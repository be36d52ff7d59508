"""Hashes and random numbers. Each node has its own stream, so the order of nodes cannot matter."""

from fabricgen.sim.kernel.jit import inlined
from fabricgen.sim.kernel.state import Sim

_WORD = 0xFFFFFFFF


@inlined
def scramble(value: int) -> int:
    """32 well-mixed bits."""
    value = (value ^ (value >> 32)) & _WORD
    value = ((value ^ (value >> 16)) * 0x21F0AAAD) & _WORD
    value = ((value ^ (value >> 15)) * 0x735A2D97) & _WORD
    return value ^ (value >> 15)


@inlined
def random_bits(sim: Sim) -> int:
    """Return 32 bits from the current node's stream."""
    node = sim.nodes[sim.node]
    node.random = (node.random + 0x9E3779B9) & _WORD
    return scramble(node.random)


@inlined
def random_share(sim: Sim) -> float:
    """Return a number from 0 up to 1 from the current node's stream."""
    return random_bits(sim) * (1.0 / (_WORD + 1))
