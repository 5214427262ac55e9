"""Named sets of delays, in core cycles. None is calibrated on silicon."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..base.errors import UsageError

__all__ = ["PROFILES", "Timing", "basis", "find_timing"]

Basis = Literal["published", "chosen"]


def _parameter(default: int, about: str, low: int = 1, high: int = 100_000) -> Any:
    return Field(default, ge=low, le=high, description=about)


class Timing(BaseModel):
    """The defaults are the profile ``default``: short, so that runs are quick."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = "default"
    link_latency: int = _parameter(20, "cycles of one hop between PEs", high=4000)
    memory_latency: int = _parameter(10, "cycles for the RTL to reach its memory", high=1000)
    cache_miss: int = _parameter(10, "cycles to fill a line of the scalar cache")
    write_back: int = _parameter(10, "cycles to write a dirty line back")
    copy_in_latency: int = _parameter(20, "start-up cycles of a copy into a core", low=2)
    copy_in_bytes: int = _parameter(128, "bytes a cycle of a copy into a core")
    copy_out_latency: int = _parameter(20, "start-up cycles of a copy out of a core", low=2)
    copy_out_bytes: int = _parameter(64, "bytes a cycle of a copy out of a core")
    pipe_depth: int = _parameter(256, "operations in a pipe before the scalar unit stalls")
    ffts_latency: int = _parameter(5, "cycles between a core and FFTS, each way", low=0)
    launch: int = _parameter(50, "cycles from the head of a stream to a kernel's first step")
    host_call: int = _parameter(20, "cycles of a host call")
    host_barrier: int = _parameter(50, "cycles of a host collective")
    skew: int = _parameter(200, "most that a seed other than 0 delays a host or core", low=0)
    cycle_limit: int = _parameter(20_000_000, "the default limit of a run", high=1 << 40)


_DEVICE_PUBLISHED = {
    "memory_latency": 200,
    "cache_miss": 200,
    "write_back": 400,
    "copy_in_latency": 214,
    "copy_in_bytes": 143,
    "copy_out_latency": 107,
    "copy_out_bytes": 16,
}

PROFILES = {
    "default": Timing(),
    "device": Timing(
        name="device",
        link_latency=1650,
        ffts_latency=100,
        launch=5000,
        host_call=2000,
        host_barrier=20_000,
        skew=10_000,
        cycle_limit=1_000_000_000,
        **_DEVICE_PUBLISHED,
    ),
}


def basis(timing: Timing, parameter: str) -> Basis:
    """Whether a value derives from a published figure (docs/timing.md), or is our choice."""
    is_published = _DEVICE_PUBLISHED.get(parameter) == getattr(timing, parameter)
    return "published" if is_published else "chosen"


def find_timing(name: str) -> Timing:
    if name.lower() not in PROFILES:
        raise UsageError(f"unknown timing profile {name!r}; choose from {', '.join(PROFILES)}")
    return PROFILES[name.lower()]
