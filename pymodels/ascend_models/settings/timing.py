"""The keys of a run's timing: delays in core cycles, and rates."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

__all__ = ["KEYS", "SPECIAL_CASES", "TIMING_KEYS", "Key", "Timing"]


class Key(NamedTuple):
    """What a key means, and the values that it takes."""

    about: str
    values: range | tuple[int, ...]


def _key(about: str, low: int = 1, high: int = 100_000, choices: tuple[int, ...] = ()) -> Any:
    return field(metadata={"key": Key(about, choices or range(low, high + 1))})


@dataclass(frozen=True, kw_only=True)
class Timing:
    """The values for one chip. ``profiles.find_timing`` makes one."""

    name: str
    profile: str
    """The one that it started from."""
    link_latency: int = _key("cycles of one hop between PEs", high=4000)
    link_rate: int = _key("GB/s each way of a direct link between two chips", high=2000)
    switch_rate: int = _key("GB/s each way of a chip's link to the switch", high=2000)
    rtl_steps: int = _key("clock edges of the RTL in a core cycle", choices=(1, 2, 4, 8))
    memory_rate: int = _key("GB/s of a PE's memory, for all its cores and engines together")
    memory_line: int = _key("bytes that a misaligned burst costs memory beyond its own", low=32)
    memory_latency: int = _key("cycles for the RTL to reach its memory", high=1000)
    cache_miss: int = _key("cycles to fill a line of the scalar cache")
    write_back: int = _key("cycles to write a dirty line back")
    copy_in_latency: int = _key("start-up cycles of a copy into a core", low=2)
    copy_in_bytes: int = _key("bytes a cycle of a copy into a core")
    l1_in_latency: int = _key("copy_in_latency, from global memory to L1", low=2)
    l1_in_bytes: int = _key("copy_in_bytes, from global memory to L1")
    in_core_latency: int = _key("copy_in_latency, from another buffer of a core", low=2)
    in_core_bytes: int = _key("copy_in_bytes, from another buffer of a core")
    copy_out_latency: int = _key("start-up cycles of a copy out of a core", low=2)
    copy_out_bytes: int = _key("bytes a cycle of a copy out of a core")
    l0c_out_latency: int = _key("copy_out_latency, from L0C", low=2)
    l0c_out_bytes: int = _key("copy_out_bytes, from L0C")
    copy_gap: int = _key("least cycles for which a copy of global memory holds its pipe")
    burst_gap: int = _key("least cycles between two bursts of such a copy")
    pipe_depth: int = _key("operations in a pipe before the scalar unit stalls")
    ffts_latency: int = _key("cycles between a core and FFTS, each way", low=0)
    launch: int = _key("cycles from the head of a stream to a kernel's first step")
    block_gap: int = _key("cycles between the starts of two blocks", low=0)
    host_call: int = _key("cycles of a host call")
    host_barrier: int = _key("cycles of a host collective")
    skew: int = _key("most that a seed other than 0 delays a host or core", low=0)
    cycle_limit: int = _key("the default limit of a run", high=1 << 40)


KEYS: dict[str, Key] = {each.name: each.metadata["key"] for each in fields(Timing) if each.metadata}
TIMING_KEYS = tuple(KEYS)

SPECIAL_CASES = {
    "copy_in_latency": ("l1_in_latency", "in_core_latency"),
    "copy_in_bytes": ("l1_in_bytes", "in_core_bytes"),
    "copy_out_latency": ("l0c_out_latency",),
    "copy_out_bytes": ("l0c_out_bytes",),
}
"""A user's value for one of these keys holds for its special cases too, unless they have theirs."""
