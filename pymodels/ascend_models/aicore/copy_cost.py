"""What a copy asks of its pipe and of memory."""

from collections.abc import Iterable
from typing import NamedTuple

from ..base.memory import MemorySpace
from ..settings.timing import Timing

__all__ = ["CopyCost", "copy_cost", "memory_bytes"]


class CopyCost(NamedTuple):
    """In cycles, with memory and links to itself."""

    latency: int
    """From the end of its streaming until it has landed. The pipe goes on meanwhile."""
    streaming: int
    gap: int
    """The least from its start to that of the pipe's next operation."""


def copy_cost(
    timing: Timing, source: MemorySpace, target: MemorySpace, bursts: int, length: int
) -> CopyCost:
    if MemorySpace.GM not in (source, target):
        return CopyCost(timing.in_core_latency, bursts * -(-length // timing.in_core_bytes), 0)
    if target is MemorySpace.L1:
        latency, rate = timing.l1_in_latency, timing.l1_in_bytes
    elif source is MemorySpace.GM:
        latency, rate = timing.copy_in_latency, timing.copy_in_bytes
    elif source is MemorySpace.L0C:
        latency, rate = timing.l0c_out_latency, timing.l0c_out_bytes
    else:
        latency, rate = timing.copy_out_latency, timing.copy_out_bytes
    burst = -(-length // rate)
    return CopyCost(latency, (bursts - 1) * max(burst, timing.burst_gap) + burst, timing.copy_gap)


def memory_bytes(timing: Timing, addresses: Iterable[int], length: int) -> int:
    """A burst that starts inside a line of memory and runs past its end costs one line more."""
    line = timing.memory_line
    return sum(length + line * (0 < at % line > line - length) for at in addresses)
