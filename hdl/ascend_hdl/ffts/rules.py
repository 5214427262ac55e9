"""The rules of the sync unit."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal, Value, signed

from ..formats.ffts import COUNT_BITS, FLAGS, MAX_COUNT, PIPES, Answer, Mode, Op
from ..lib.rules import checker, promise, require
from .tables import cubes

__all__ = ["sequencer_rules"]


@checker
def sequencer_rules(
    m: Module, unit: Any, *, idle: Value, waits: Value, sets: Value, matches: Value, delivers: Value
) -> None:
    """The last four say that this cycle does a wait or a set, matches one, or delivers a fire."""
    _counts(m, unit, waits, delivers & unit.receives)
    with m.If(delivers & unit.sends):
        require(
            m,
            "fire-takes-sets",
            "a fire takes one set from each of its senders, which that core has made",
            unit.unmatched.old == unit.unmatched.new + 1,
        )
    core = Signal(unit.config.cores, name="stored_core")
    m.d.comb += core.eq(unit.cores.write_port.en << unit.cores.write_port.addr)
    _meetings(m, unit, matches, core)
    swept = Signal.like(core, name="swept")
    m.d.sync += swept.eq(swept | core)
    with m.If(idle):
        require(m, "swept", "every core's row is cleared after reset", swept.all())
    with m.If(unit.cores.write_port.en & swept.all()):
        _launches(m, unit, waits | sets, waits | delivers, delivers)
    promise(m, "command-ends", "every command is carried out", ~idle)


def _counts(m: Module, unit: Any, waits: Value, arrives: Value) -> None:
    counter, reply, row = unit.counter, unit.ports.reply, unit.cores.update
    stores = unit.cores.write_port.en
    # The reply comes a cycle after the counter has changed.
    unexplained = Signal(signed(COUNT_BITS + 2))
    was_full = Signal()
    change = Mux((waits | arrives) & stores, counter.new - counter.old, 0)
    m.d.sync += [unexplained.eq(arrives - change), was_full.eq(counter.old == MAX_COUNT)]
    released, overflowed = (
        reply.valid & (reply.payload.answer == answer)
        for answer in (Answer.RELEASED, Answer.OVERFLOW)
    )
    require(
        m,
        "counts-conserved",
        "a counter gains 1 from each fire and loses 1 to each wait, and overflows only past 15",
        (unexplained == released + overflowed) & (was_full | ~overflowed),
    )
    parked = Cat(row.parked[p] & (row.awaited[p] == unit.counter_index) for p in range(PIPES))
    with m.If((waits | arrives) & (counter.old == 0) & (counter.new != 0)):
        require(m, "count-releases", "no wait stays parked beside a count", ~parked.any())
    with m.If(waits & (counter.old != 0)):
        require(m, "wait-takes-count", "a wait takes a count that is there", change == -1)
    before = unit.cores.row
    waiting = Cat(
        before.parked[p] & (before.awaited[p] == unit.counter_index) for p in range(PIPES)
    )
    with m.If(arrives):
        require(
            m,
            "lowest-pipe-first",
            "a fire releases the lowest pipe that waits for its id, and no other",
            (before.parked ^ row.parked) == (waiting & -waiting),
        )


def _launches(m: Module, unit: Any, syncs: Value, counts: Value, delivers: Value) -> None:
    """For a cycle that stores a core's row."""
    before, after = unit.cores.row, unit.cores.update
    has_base = before.base_set & before.base_right if unit.config.needs_base_address else 1
    with m.If(syncs):
        require(
            m,
            "may-sync",
            "a core sets or waits only with FFTS on, and with its base address if it needs one",
            before.joined & before.enabled & has_base,
        )
    with m.If(~counts):
        require(
            m,
            "counts-survive",
            "only a fire or a wait changes a counter",
            after.counters == before.counters,
        )
    with m.If(~after.joined | (unit.command.op == Op.START)):
        require(
            m,
            "block-starts-clean",
            "a core keeps no unmatched set, parked wait or base address from its last block",
            ~after.unmatched.any() & ~after.parked.any() & ~(after.joined & after.base_set),
        )
    with m.If(delivers & (unit.decoded.mode == Mode.ALL)):
        require(
            m,
            "stays-in-launch",
            "mode 0 reaches only the cores of its own launch",
            before.joined & (before.launch == unit.launch),
        )


def _meetings(m: Module, unit: Any, matches: Value, core: Value) -> None:
    """Mode 0 is decided by a tally. This decides it again, from the sets of each core."""
    config, cores, launch, decoded = unit.config, unit.cores, unit.launches.row, unit.decoded
    arrived = [Signal(config.cores, name=f"arrived{flag}") for flag in range(FLAGS)]
    with m.If(cores.write_port.en):
        for flag, mask in enumerate(arrived):
            has_set = cores.update.unmatched.word_select(flag, COUNT_BITS).any()
            m.d.sync += mask.eq(Mux(has_set, mask | core, mask & ~core))

    peers = launch.members & Mux(decoded.is_cube, cubes(config), ~cubes(config))
    decided = Signal()
    all_there = Signal()
    m.d.sync += decided.eq(matches & (decoded.mode == Mode.ALL))
    with m.If(matches):
        m.d.sync += all_there.eq(
            ((peers & ~Array(arrived)[decoded.flag[:4]]) == 0)
            & (launch.started == launch.blocks)
            & ~unit.scattered.bit_select(unit.launch, 1)
        )
    with m.If(decided):
        require(
            m,
            "all-meet",
            "mode 0 fires when every core of that kind in the launch has set the id, and no sooner",
            unit.ports.trace.valid == all_there,
        )
