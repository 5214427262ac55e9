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
    **_nominal(memory_latency=50, cache_miss=200, l1_in_bytes=78, l0c_out_bytes=41),
    **_chosen(in_core_latency=20, in_core_bytes=256, l0c_out_latency=107),
    **_chosen(pipe_depth=256, ffts_latency=100, host_call=2000, host_barrier=20_000),
    **_chosen(skew=10_000, cycle_limit=1_000_000_000),
}

_A2_AND_A3 = {
    **_measured(memory_rate=1490, copy_gap=21, burst_gap=5, write_back=212, link_latency=217),
    **_measured(copy_in_latency=580, copy_in_bytes=143, copy_out_latency=107, copy_out_bytes=44),
    **_nominal(memory_line=512),
    **_chosen(l1_in_latency=580, launch=2200, block_gap=25, rtl_steps=2),
}

_FAMILIES = {
    "910B": _A2_AND_A3 | _nominal(link_rate=28, switch_rate=196),
    # These chips have no direct links, so their ``link_rate`` is never used.
    "910_93": _A2_AND_A3 | _measured(switch_rate=170) | _chosen(link_rate=170),
    "950": {
        **_measured(memory_rate=1627, copy_gap=39, copy_in_latency=670, launch=2000, block_gap=25),
        **_nominal(memory_line=128),
        # HCCL's cost models take 56 GB/s for a link in one place, and 47 in another.
        **_chosen(link_rate=52, switch_rate=8 * 52),
        **_chosen(copy_in_bytes=128, copy_out_latency=107, copy_out_bytes=64, l1_in_latency=670),
        **_chosen(burst_gap=5, write_back=212, link_latency=217, rtl_steps=4),
    },
}

_PARTS = {
    "910B3": {
        **_measured(copy_in_latency=208, copy_in_bytes=147, l1_in_latency=65, l1_in_bytes=17),
        **_measured(copy_out_latency=104, copy_out_bytes=17),
        **_measured(l0c_out_latency=1183, l0c_out_bytes=25),
    }
}
"""Figures that were measured on one part, and differ from its family's."""

_QUICK = {
    **_chosen(link_latency=20, memory_latency=10, cache_miss=10, write_back=10, ffts_latency=5),
    **_chosen(copy_in_latency=20, l1_in_latency=20, copy_out_latency=20, l0c_out_latency=20),
    **_chosen(launch=50, block_gap=0, host_call=20, host_barrier=50),
    **_chosen(skew=200, cycle_limit=20_000_000),
}
"""What ``default`` changes, so that runs are short: only latencies, so that ratios hold."""


def profile_values(name: str, chip: Chip) -> dict[str, Value]:
    if name.lower() not in PROFILES:
        raise UsageError(f"unknown timing profile {name!r}; choose from {', '.join(PROFILES)}")
    device = _EVERY_CHIP | _FAMILIES[chip.family] | _PARTS.get(chip.name, {})
    return device if name.lower() == "device" else device | _QUICK


def find_timing(name: str, chip: Chip) -> Timing:
    numbers = {key: value.number for key, value in profile_values(name, chip).items()}
    return Timing(name=name.lower(), profile=name.lower(), **numbers)
