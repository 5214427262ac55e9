"""The timing profiles of each family of chips. docs/timing.md gives each value's source."""

from typing import Literal, NamedTuple

from ..base.errors import UsageError
from .chips import Chip
from .timing import Timing

__all__ = ["PROFILES", "Value", "find_timing", "profile_values"]

PROFILES = ("default", "device")


class Value(NamedTuple):
    """The value of one key, and what it rests on."""

    number: int
    basis: Literal["measured", "nominal", "chosen"]
    """From published runs on a device, from a published peak or constant, or our own choice."""


def _measured(**numbers: int) -> dict[str, Value]:
    return {key: Value(number, "measured") for key, number in numbers.items()}


def _nominal(**numbers: int) -> dict[str, Value]:
    return {key: Value(number, "nominal") for key, number in numbers.items()}


def _chosen(**numbers: int) -> dict[str, Value]:
    return {key: Value(number, "chosen") for key, number in numbers.items()}


_EVERY_CHIP = {
    **_measured(write_back=400),
    **_measured(copy_in_latency=214, copy_in_bytes=143, copy_out_latency=107, copy_out_bytes=16),
    **_nominal(memory_latency=50, cache_miss=200),
    **_chosen(link_latency=400, pipe_depth=256, ffts_latency=100, launch=5000),
    **_chosen(host_call=2000, host_barrier=20_000, skew=10_000, cycle_limit=1_000_000_000),
}

_FAMILIES = {
    "910B": _nominal(link_rate=28, switch_rate=196) | _chosen(rtl_steps=2),
    # These chips have no direct links, so their ``link_rate`` is never used.
    "910_93": _nominal(switch_rate=196) | _chosen(link_rate=196, rtl_steps=2),
    "950": _nominal(link_rate=56) | _chosen(switch_rate=448, rtl_steps=4),
}

_QUICK = _chosen(
    link_latency=20,
    memory_latency=10,
    cache_miss=10,
    write_back=10,
    copy_in_latency=20,
    copy_in_bytes=128,
    copy_out_latency=20,
    copy_out_bytes=64,
    ffts_latency=5,
    launch=50,
    host_call=20,
    host_barrier=50,
    skew=200,
    cycle_limit=20_000_000,
)
"""What ``default`` changes, so that runs are short."""


def profile_values(name: str, chip: Chip) -> dict[str, Value]:
    if name.lower() not in PROFILES:
        raise UsageError(f"unknown timing profile {name!r}; choose from {', '.join(PROFILES)}")
    device = _EVERY_CHIP | _FAMILIES[chip.family]
    return device if name.lower() == "device" else device | _QUICK


def find_timing(name: str, chip: Chip) -> Timing:
    numbers = {key: value.number for key, value in profile_values(name, chip).items()}
    return Timing.model_validate({"name": name.lower(), **numbers})
