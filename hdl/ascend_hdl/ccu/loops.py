"""Expands a LoopGroup into loop contexts, and keeps track of the engines that they hold."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..config import CcuConfig
from ..formats.ccu import LoopParam, OffsetParam, ParallelParam
from ..formats.ccu_ports import CONTEXT_BITS, MISSION_BITS
from ..lib.fields import bundle
from ..lib.storage import Table
from .steps import Context, Kind, Offsets, Step

__all__ = ["Forking", "Loops"]

_Group = data.StructLayout(
    {
        # As the LoopGroup gave them.
        "first": 16,
        "total": 7,
        "repeat_from": 7,
        "repeats": 7,
        "per_copy": OffsetParam,
        # Of the next loop to start.
        "index": 7,
        "copy": 7,
        "engine_offset": 10,
        "offsets": Offsets,
    }
)

Forking = bundle(
    mission=MISSION_BITS,
    # For a GROUP or FORK step: whether a Loop is still to start after it, and which.
    more=In(1),
    next_loop=In(16),
    # For a FORK step.
    context=In(CONTEXT_BITS),
    record=In(Context),
    engine_busy=In(1),
    # What the step does.
    advance=1,
    reserve=1,
    release=1,
    forget=1,  # A launch: whatever the mission held before reset is void.
)
"""The committing step's side of ``Loops``."""


class Loops(wiring.Component):
    """Expands a LoopGroup: each FORK step starts one copy of one of its Loops.

    An engine stays reserved until its whole group has finished, so that whether a clash is reported
    does not depend on timing.

    Latency: 1 cycle from ``step`` to ``forking``.

    Ports:
        step: The step that commits in the next cycle.
        bad_loop: That step starts a Loop that is not valid.
        forking: For the committing step: the loop that it would start, and whether it does.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._config = config
        super().__init__({"step": In(Step), "bad_loop": Out(1), "forking": In(Forking)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, step, forking = self._config, self.step, self.forking
        groups = Table(m, "groups", config.missions, _Group)
        write, read = groups.write_port, groups.read_port()
        group = read.data
        following = Signal(_Group)
        loop = LoopParam(step.value[: LoopParam.size])
        start, end = step.index, step.second[:16]
        engine_id = loop.loopCtxId + group.engine_offset
        engine = Signal(range(config.loop_engines))
        m.d.comb += [
            read.addr.eq(step.mission),
            self.bad_loop.eq(
                (loop.iterNum == 0) | (end < start) | (engine_id >= config.loop_engines)
            ),
            forking.next_loop.eq(following.first + following.index),
            forking.context.eq(engine + config.missions),
            write.en.eq(forking.advance),
            write.addr.eq(forking.mission),
            write.data.eq(following),
        ]
        with m.If(step.kind == Kind.GROUP):
            parallel = ParallelParam(step.value[: ParallelParam.size])
            m.d.sync += [
                following.eq(0),
                following.first.eq(step.index),
                following.total.eq(parallel.totalLoopNum),
                following.repeat_from.eq(parallel.repeatLoopIndex),
                following.repeats.eq(parallel.repeatNum),
                following.per_copy.eq(step.second),
                forking.more.eq(parallel.totalLoopNum != 0),
            ]
        with m.If(step.kind == Kind.FORK):
            record = forking.record
            m.d.sync += [
                engine.eq(engine_id),
                record.pc.eq(start),
                record.mission.eq(step.mission),
                record.start.eq(start),
                record.end.eq(end),
                record.last_iteration.eq(loop.iterNum - 1),
                record.copy.eq(group.copy),
                record.stride.eq(loop.gsaStride),
                record.offsets.eq(group.offsets),
            ]
            self._count_on(m, group, following)
        self._reserve(m, engine)
        return m

    def _count_on(self, m: Module, group: Any, following: Any) -> None:
        more, offsets, per_copy = self.forking.more, group.offsets, group.per_copy
        m.d.sync += following.eq(group)
        with m.If(group.index + 1 != group.total):
            m.d.sync += [more.eq(1), following.index.eq(group.index + 1)]
        with m.Else():
            m.d.sync += [
                more.eq((group.copy != group.repeats) & (group.repeat_from < group.total)),
                following.index.eq(group.repeat_from),
                following.copy.eq(group.copy + 1),
                following.engine_offset.eq(group.engine_offset + group.total - group.repeat_from),
                following.offsets.address.eq(offsets.address + per_copy.gsaOffset),
                following.offsets.buffer.eq(offsets.buffer + per_copy.msOffset),
                following.offsets.cke.eq(offsets.cke + per_copy.ckeOffset),
            ]

    def _reserve(self, m: Module, engine: Signal) -> None:
        forking, engines = self.forking, self._config.loop_engines
        holdings = Table(m, "engines_held", self._config.missions, engines)
        write, held = holdings.write_port, holdings.read_port()
        reserved = Signal(engines)
        wanted = Signal(engines)
        m.d.comb += [
            wanted.eq(1 << engine),
            forking.engine_busy.eq((reserved & wanted).any()),
            held.addr.eq(forking.mission),
            write.addr.eq(forking.mission),
            write.en.eq(forking.reserve | forking.release | forking.forget),
            write.data.eq(Mux(forking.reserve, held.data | wanted, 0)),
        ]
        with m.If(forking.reserve):
            m.d.sync += reserved.eq(reserved | wanted)
        with m.Elif(forking.release):
            m.d.sync += reserved.eq(reserved & ~held.data)
