"""Tells each transport which direct links it has, and how much to keep in flight on a link."""

from __future__ import annotations

from math import ceil
from typing import NamedTuple

from ascend_hdl.config import Topology
from ascend_hdl.formats.transport import ALLOWANCE_BITS, LINKS

from ..engine.world import World
from ..settings.programs import Settings

__all__ = ["LinkPlan", "Links", "direct_links"]

_STEPS_IN_THE_UNITS = 96
"""Of a round trip, apart from the time that its packet's own flits take."""


class LinkPlan(NamedTuple):
    """The rates of a run's links, in bytes a cycle, and the allowances that fill them, in bytes."""

    link_bytes: float
    switch_bytes: float
    direct_allowance: int
    switch_allowance: int
    loopback_allowance: int

    @classmethod
    def of(cls, settings: Settings) -> LinkPlan:
        timing, config = settings.timing, settings.chip.config.transport
        full = config.data_bytes * timing.rtl_steps
        link, switch = (
            min(full, settings.chip.bytes_a_cycle(rate))
            for rate in (timing.link_rate, timing.switch_rate)
        )
        # A reduction reads memory once more than a copy, and a packet is stored whole at each end.
        at_the_ends = 3 * timing.memory_latency + _STEPS_IN_THE_UNITS / timing.rtl_steps
        at_the_ends += 2 * config.packet_bytes / full

        def allowance(rate: float, cycles: float, packets: int) -> int:
            wanted = ceil(rate * (at_the_ends + cycles)) + packets * config.packet_bytes
            return min(wanted, (1 << ALLOWANCE_BITS) - 1)

        # The spare packets are on the wires, or waiting for the other links to be served.
        hops = 2 * timing.link_latency
        return cls(
            link,
            switch,
            allowance(link, hops, 4),
            allowance(switch, hops, 4),
            allowance(full, 0, 0),
        )


def direct_links(settings: Settings) -> range:
    """Those of the topology's that this run uses."""
    has_mesh = settings.topology == "board" and settings.chip.family != "910_93"
    return Topology(settings.chip.config, settings.pes).direct_links if has_mesh else range(0)


class Links:
    """Sets up every PE at once, since one that only answers needs its links too."""

    def __init__(self, world: World) -> None:
        plan, links = LinkPlan.of(world.settings), direct_links(world.settings)
        for pe in world.pes:
            command = LINKS.codec.pack(
                direct=sum(1 << link for link in links if pe.number ^ link < len(world.pes)),
                direct_allowance=plan.direct_allowance,
                switch_allowance=plan.switch_allowance,
                loopback_allowance=plan.loopback_allowance,
            )
            pe.send(LINKS, command)
        world.uncouple_pes()
