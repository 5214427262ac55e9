"""The keys of a run's timing: delays in core cycles, and rates."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

__all__ = ["TIMING_KEYS", "Timing"]


def _key(about: str, low: int = 1, high: int = 100_000) -> Any:
    return Field(ge=low, le=high, description=about)


class Timing(BaseModel):
    """The values for one chip. ``profiles.find_timing`` makes one."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    link_latency: int = _key("cycles of one hop between PEs", high=4000)
    link_rate: int = _key("GB/s each way of a direct link between two chips", high=2000)
    switch_rate: int = _key("GB/s each way of a chip's link to the switch", high=2000)
    rtl_steps: Literal[1, 2, 4, 8] = Field(description="clock edges of the RTL in a core cycle")
    memory_latency: int = _key("cycles for the RTL to reach its memory", high=1000)
    cache_miss: int = _key("cycles to fill a line of the scalar cache")
    write_back: int = _key("cycles to write a dirty line back")
    copy_in_latency: int = _key("start-up cycles of a copy into a core", low=2)
    copy_in_bytes: int = _key("bytes a cycle of a copy into a core")
    copy_out_latency: int = _key("start-up cycles of a copy out of a core", low=2)
    copy_out_bytes: int = _key("bytes a cycle of a copy out of a core")
    pipe_depth: int = _key("operations in a pipe before the scalar unit stalls")
    ffts_latency: int = _key("cycles between a core and FFTS, each way", low=0)
    launch: int = _key("cycles from the head of a stream to a kernel's first step")
    host_call: int = _key("cycles of a host call")
    host_barrier: int = _key("cycles of a host collective")
    skew: int = _key("most that a seed other than 0 delays a host or core", low=0)
    cycle_limit: int = _key("the default limit of a run", high=1 << 40)


TIMING_KEYS = tuple(key for key in Timing.model_fields if key != "name")
