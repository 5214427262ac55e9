"""Tells a timeline how the RTL loads the links and memories."""

from collections import defaultdict
from typing import NamedTuple

from ascend_hdl.formats.transport import REQUEST_SENT, RESPONSE_SENT

from ..engine.world import World
from ..hardware import Record
from .driver import decoder
from .links import LinkPlan, direct_links

__all__ = ["Gauges"]

_CYCLES_BETWEEN_LOOKS = 32


class _Sent(NamedTuple):
    peer: int
    flits: int
    last: int


class Gauges:
    """It costs a record for each packet, so only a run that shows time has one."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._plan, self._direct = LinkPlan.of(world.settings), direct_links(world.settings)
        self._decode = decoder(REQUEST_SENT, _Sent)
        self._wire_free: dict[tuple[int, str], float] = defaultdict(float)
        self._traffic = [0] * len(world.pes)
        self._unseen_since: int | None = None
        for port in (REQUEST_SENT, RESPONSE_SENT):
            world.scheduler.on_record(port, self._on_packet)
        world.scheduler.on_advance = self._look_at_memories

    def _on_packet(self, record: Record) -> None:
        """The RTL hands a packet to its cable at full speed, and there it waits for the wire."""
        sent = self._decode(record.payload)
        if not sent.last:
            return
        is_direct = record.pe ^ sent.peer in self._direct
        name = f"link to PE {sent.peer}" if is_direct else "link to the switch"
        rate = self._plan.link_bytes if is_direct else self._plan.switch_bytes
        cycles = sent.flits * self._world.chip.config.transport.data_bytes / rate
        start = max(self._wire_free[record.pe, name], record.cycle)
        self._wire_free[record.pe, name] = start + cycles
        self._world.events.used(record.pe, name, start, cycles)

    def _look_at_memories(self, began: int) -> None:
        world = self._world
        since = self._unseen_since = began if self._unseen_since is None else self._unseen_since
        if world.scheduler.now - since < _CYCLES_BETWEEN_LOOKS and not world.hardware.idle:
            return
        self._unseen_since, rate = None, world.chip.bytes_a_cycle(world.timing.memory_rate)
        for pe, before in enumerate(self._traffic):
            self._traffic[pe] = world.hardware.memory_traffic(pe)
            if moved := self._traffic[pe] - before:
                world.events.used(pe, "memory", since, moved / rate)
