"""Gathers, at a run's end, what its time depended on."""

from ..base.time_use import TimeUse, Use
from ..engine.critical_path import START, shares_of
from ..engine.world import Pe, World
from .host import device_cycles, streams_of

__all__ = ["time_use"]


def time_use(world: World) -> TimeUse:
    """The path is the one to the end of the PE whose streams took longest."""
    ends = [(s.span.stop, s.trail) for s in streams_of(max(world.pes, key=device_cycles)) if s.span]
    _, trail = max(ends, key=lambda end: end[0], default=(0, START))
    uses = (Use(pe.number, *each) for pe in world.pes for each in _busy(pe).items() if each[1] > 0)
    remote = (
        Use(pe.number, *each) for pe in world.pes for each in pe.busy_with_remote_copies.items()
    )
    return TimeUse(shares_of(trail), tuple(uses), tuple(remote))


def _busy(pe: Pe) -> dict[str, int]:
    """The transport can read one beat and write another at each of the RTL's clock edges."""
    beats = 2 * pe.world.chip.config.transport.data_bytes * pe.world.timing.rtl_steps
    transport = pe.world.hardware.memory_traffic(pe.number) // beats
    return {"memory": pe.bandwidth.busy_cycles, "transport": transport, **pe.busy}
