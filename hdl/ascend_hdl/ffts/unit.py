"""The sync unit's sequencer."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from ..config.ffts import FftsConfig
from ..formats.enums import IntEnum
from ..formats.ffts import (
    CORE_BITS,
    COUNT_BITS,
    FLAGS,
    MAX_COUNT,
    PIPES,
    PORTS,
    SYNC_BASE_ADDRESS,
    Answer,
    Event,
    Mode,
    Op,
)
from ..formats.port import members
from ..lib.arbiter import lowest_set
from ..lib.storage import EditedTable
from .decoder import Decoder
from .rules import sequencer_rules
from .tables import COUNTER_BITS, Element, arrived_bits, core_row, cubes, launch_row

__all__ = ["Ffts", "Sequencer"]


class _State(IntEnum, shape=3):
    SWEEP = 0
    IDLE = 1
    DECODE = 2
    """The rows that the command names have been read."""
    EXECUTE = 3
    MATCH = 4
    """The rows that say whether a set is the last one needed have been read."""
    WALK = 5
    """Update one core a cycle: those of a fire, a new block or a finished launch."""
    CLOSE = 6


class Ffts(wiring.Component):
    """Counts the cross-core flags of one chip, and parks the waits on them.

    Latency: a wait takes 3 cycles and a set 4. A set that fires takes 2 more, and 1 for each core
    involved.

    Ports:
        command: Launches, and the sets and waits of their cores.
        reply: Ends of waits and of launches, and errors.
        leftover: Counts that were not 0 when a core left its launch.
        trace: Every set, fire and consume, in order.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: FftsConfig) -> None:
        self._config = config
        super().__init__({**members(PORTS), "busy": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        return Sequencer(self, self._config).m


class Sequencer:
    """Builds the unit's logic, with a method for each step of a command. Proofs read its state."""

    def __init__(self, ports: Ffts, config: FftsConfig) -> None:
        self.m = m = Module()
        self.ports, self.config = ports, config
        self.state = Signal(_State, name="state")
        m.submodules.decoder = self.decoded = decoded = Decoder(config)
        self.command = decoded.command
        self.cores = cores = EditedTable(m, "cores", config.cores, core_row(config))
        self.launches = launches = EditedTable(m, "launches", config.cores, launch_row(config))
        # By launch: it has lost a core to a later block, so its cores can never all meet.
        self.scattered = Signal(config.cores, name="scattered")

        # The launch, core and counter being worked on.
        self.launch = Signal(CORE_BITS, name="launch")
        self.core = Signal(CORE_BITS, name="core")
        self.counter_index = Signal(COUNTER_BITS, name="counter_index")
        # Of the set being matched.
        self.was_unmatched = Signal(name="was_unmatched")
        # Of the walk. `core` is being visited, and is a sender or a receiver or both.
        self.senders = Signal(config.cores, name="senders")
        self.receivers = Signal(config.cores, name="receivers")
        self.unvisited = Signal(config.cores, name="unvisited")
        self.visiting, self.sends, self.receives = (
            Signal(name=name) for name in ("visiting", "sends", "receives")
        )
        self.still_arrived = Signal(arrived_bits(config), name="still_arrived")

        flag = decoded.flag[:4]
        self.counter = Element(m, "counter", cores.row.counters, self.counter_index, COUNT_BITS)
        self.unmatched = Element(
            m, "unmatched", cores.row.unmatched, Cat(flag, decoded.mode[:2]), COUNT_BITS
        )
        self.arrived = Element(
            m, "arrived", launches.row.arrived, Cat(flag, decoded.is_cube), arrived_bits(config)
        )
        outputs = (ports.reply, ports.leftover, ports.trace)
        m.d.sync += [output.valid.eq(0) for output in outputs]
        m.d.comb += [
            decoded.offered.eq(ports.command.payload),
            decoded.core.eq(cores.row),
            decoded.launch.eq(launches.row),
            decoded.unmatched_full.eq(self.unmatched.old == MAX_COUNT),
            cores.update.counters.eq(self.counter.word),
            cores.update.unmatched.eq(self.unmatched.word),
            launches.update.arrived.eq(self.arrived.word),
            ports.busy.eq(
                ports.command.valid
                | (self.state != _State.IDLE)
                | Cat(output.valid for output in outputs).any()
            ),
        ]
        steps = {
            _State.SWEEP: self._sweep,
            _State.IDLE: self._accept,
            _State.DECODE: lambda: self._go(_State.EXECUTE),
            _State.EXECUTE: self._execute,
            _State.MATCH: self._match,
            _State.WALK: self._walk,
            _State.CLOSE: self._close,
        }
        with m.Switch(self.state):
            for state, step in steps.items():
                with m.Case(state):
                    step()
        op, executes = self.command.op, (self.state == _State.EXECUTE) & ~decoded.refused
        sequencer_rules(
            m,
            self,
            idle=self.state == _State.IDLE,
            waits=executes & op.matches(Op.WAIT, Op.WAIT_INTRA_BLOCK),
            sets=executes & op.matches(Op.SET, Op.SET_INTRA_BLOCK),
            matches=self.state == _State.MATCH,
            delivers=self.visiting & op.matches(Op.SET, Op.SET_INTRA_BLOCK),
        )

    def _sweep(self) -> None:
        m = self.m
        for table in (self.cores, self.launches):
            m.d.comb += table.update.eq(0)
            table.store(self.core)
        m.d.sync += self.core.eq(self.core + 1)
        with m.If(self.core == self.config.cores - 1):
            self._go(_State.IDLE)

    def _accept(self) -> None:
        m, offered = self.m, self.ports.command.payload
        m.d.comb += self.ports.command.ready.eq(1)
        with m.If(self.ports.command.valid):
            self.cores.load(offered.core)
            self.launches.load(offered.launch)
            m.d.comb += self.decoded.accept.eq(1)
            m.d.sync += [
                self.core.eq(offered.core),
                self.launch.eq(offered.launch),
                self.counter_index.eq(
                    _counter_index(offered.op == Op.WAIT_INTRA_BLOCK, offered.flag)
                ),
            ]
            self._go(_State.DECODE)

    def _execute(self) -> None:
        m, command, launches = self.m, self.command, self.launches
        self._go(_State.IDLE)
        with m.If(self.decoded.refused):
            self._reply(self.decoded.refusal, command.pipe, self.decoded.flag)
        with m.Else(), m.Switch(command.op):
            with m.Case(Op.LAUNCH):
                self._open()
            with m.Case(Op.START):
                m.d.comb += [
                    launches.update.started.eq(launches.row.started + 1),
                    launches.update.members.eq(launches.row.members | self.decoded.block),
                ]
                launches.store(self.launch)
                self._start_walk(self.decoded.block)
            with m.Case(Op.FINISH):
                self._start_walk(launches.row.members)
            with m.Case(Op.SET_BASE):
                m.d.comb += [
                    self.cores.update.base_set.eq(1),
                    self.cores.update.base_right.eq(command.address == SYNC_BASE_ADDRESS),
                ]
                self.cores.store(self.core)
            with m.Case(Op.SET, Op.SET_INTRA_BLOCK):
                self._set()
            with m.Case(Op.WAIT, Op.WAIT_INTRA_BLOCK):
                self._wait()

    def _open(self) -> None:
        m, command, opened = self.m, self.command, self.launches.update
        m.d.comb += [
            opened.eq(0),
            opened.open.eq(1),
            *(opened[name].eq(command[name]) for name in ("enabled", "cubes", "vectors", "blocks")),
        ]
        self.launches.store(self.launch)
        m.d.sync += self.scattered.eq(self.scattered & ~(1 << self.launch))

    def _wait(self) -> None:
        m, pipe, row, update = self.m, self.command.pipe, self.cores.row, self.cores.update
        with m.If(self.counter.old != 0):
            m.d.comb += self.counter.new.eq(self.counter.old - 1)
            self._release(pipe)
        with m.Else():
            m.d.comb += [
                update.parked.eq(row.parked | 1 << pipe),
                update.awaited[pipe].eq(self.counter_index),
            ]
        self.cores.store(self.core)

    def _set(self) -> None:
        m, decoded = self.m, self.decoded
        with m.If(~self._intra_block):
            m.d.comb += self.unmatched.new.eq(self.unmatched.old + 1)
        self.cores.store(self.core)
        self._trace(Event.SET, self.command.pipe, decoded.mode, decoded.flag)
        self.launches.load(self.cores.row.launch)
        with m.If(decoded.needs_sibling):
            self.cores.load(decoded.sibling)
        m.d.sync += [
            self.launch.eq(self.cores.row.launch),
            self.counter_index.eq(_counter_index(self._intra_block, decoded.received_flag)),
            self.was_unmatched.eq(self.unmatched.old != 0),
        ]
        self._go(_State.MATCH)

    def _match(self) -> None:
        m, launch, is_cube = self.m, self.launches.row, self.decoded.is_cube
        with m.If(self.decoded.mode == Mode.ALL):
            m.d.comb += self.arrived.new.eq(self.arrived.old + 1)
            with m.If(~self.was_unmatched):
                self.launches.store(self.launch)
            others = Mux(is_cube | (launch.vectors == 1), launch.blocks, launch.blocks << 1) - 1
            is_last = ~self.was_unmatched & (self.arrived.old == others)
            peers = launch.members & Mux(is_cube, cubes(self.config), ~cubes(self.config))
            self._fire_if(is_last & ~self.scattered.bit_select(self.launch, 1), peers, peers)
        with m.Else():
            matched = ~self.decoded.needs_sibling | (self.unmatched.old != 0)
            self._fire_if(matched, self.decoded.senders, self.decoded.receivers)

    def _fire_if(self, fires: Value, senders: Value, receivers: Value) -> None:
        """``fires`` comes late in the cycle, so as little as possible depends on it."""
        trace = self.ports.trace.payload
        self._trace(Event.FIRE, self.command.pipe, self.decoded.mode, self._counted_flag)
        self.m.d.sync += [
            self.ports.trace.valid.eq(fires),
            self.state.eq(Mux(fires, _State.WALK, _State.IDLE)),
            self.unvisited.eq(senders | receivers),
            trace.senders.eq(senders),
            trace.receivers.eq(receivers),
            self.senders.eq(senders),
            self.receivers.eq(receivers),
            self.still_arrived.eq(0),
        ]

    def _start_walk(self, cores: Value) -> None:
        self.m.d.sync += self.unvisited.eq(cores)
        self._go(_State.WALK)

    def _walk(self) -> None:
        """Read one core's row while the row before it is updated."""
        m, unvisited = self.m, self.unvisited
        following = Signal(CORE_BITS)
        m.d.comb += following.eq(lowest_set(m, unvisited))
        self.cores.load(following)
        lowest = unvisited & -unvisited
        m.d.sync += [
            unvisited.eq(unvisited ^ lowest),
            self.core.eq(following),
            self.visiting.eq(unvisited != 0),
            self.sends.eq((self.senders & lowest).any() & ~self._intra_block),
            self.receives.eq((self.receivers & lowest).any()),
        ]
        with m.If(unvisited == 0):
            self._go(_State.CLOSE)

        row = self.cores.row
        with m.If(self.visiting):
            self.cores.store(self.core)
            with m.If(self.command.op == Op.START):
                with m.If(row.joined):
                    m.d.sync += self.scattered.eq(self.scattered | 1 << row.launch)
                    self._leave()
                self._join()
            with m.Elif(self.command.op == Op.FINISH):
                with m.If(row.joined & (row.launch == self.launch)):
                    self._leave()
            with m.Else():
                self._deliver()

    def _deliver(self) -> None:
        m, row = self.m, self.cores.row
        with m.If(self.sends):
            m.d.comb += self.unmatched.new.eq(self.unmatched.old - 1)
            m.d.sync += self.still_arrived.eq(self.still_arrived + (self.unmatched.old > 1))
        waiting = Signal(PIPES)
        m.d.comb += waiting.eq(
            row.parked & Cat(awaited == self.counter_index for awaited in row.awaited)
        )
        with m.If(self.receives):
            with m.If(waiting != 0):
                m.d.comb += self.cores.update.parked.eq(row.parked ^ waiting & -waiting)
                self._release(lowest_set(m, waiting))
            with m.Elif(self.counter.old == MAX_COUNT):
                self._reply(Answer.OVERFLOW, self.command.pipe, self._counted_flag)
            with m.Else():
                m.d.comb += self.counter.new.eq(self.counter.old + 1)

    def _leave(self) -> None:
        m, row, update, leftover = self.m, self.cores.row, self.cores.update, self.ports.leftover
        m.d.comb += [update.joined.eq(0), update.parked.eq(0), update.unmatched.eq(0)]
        m.d.sync += [
            leftover.valid.eq(row.counters.any() | row.unmatched.any()),
            leftover.payload.launch.eq(row.launch),
            leftover.payload.core.eq(self.core),
            Cat(leftover.payload.counters, leftover.payload.intra_block).eq(row.counters),
            leftover.payload.unmatched.eq(row.unmatched),
        ]

    def _join(self) -> None:
        update = self.cores.update
        self.m.d.comb += [
            update.joined.eq(1),
            update.launch.eq(self.launch),
            update.base_set.eq(0),
            *(update[name].eq(self.launches.row[name]) for name in ("enabled", "cubes", "vectors")),
            *(update[name].eq(self.command[name]) for name in ("cube", "vector0", "vector1")),
        ]

    def _close(self) -> None:
        m, command = self.m, self.command
        self._go(_State.IDLE)
        with m.If(command.op == Op.FINISH):
            m.d.comb += self.launches.update.open.eq(0)
            self.launches.store(self.launch)
            self._reply(Answer.FINISHED, command.pipe, command.flag)
        with m.Elif((command.op == Op.SET) & (self.decoded.mode == Mode.ALL)):
            m.d.comb += self.arrived.new.eq(self.still_arrived)
            self.launches.store(self.launch)

    @property
    def _intra_block(self) -> Value:
        return self.decoded.mode == Mode.INTRA_BLOCK

    @property
    def _counted_flag(self) -> Value:
        """The id of the counter being worked on."""
        return (self.counter_index - Mux(self._intra_block, FLAGS, 0))[:COUNTER_BITS]

    def _go(self, state: _State) -> None:
        self.m.d.sync += self.state.eq(state)

    def _release(self, pipe: Value) -> None:
        self._reply(Answer.RELEASED, pipe, self._counted_flag)
        self._trace(Event.CONSUME, pipe, self.decoded.mode & Mode.INTRA_BLOCK, self._counted_flag)

    def _reply(self, answer: Value | Answer, pipe: Value, flag: Value) -> None:
        reply = self.ports.reply.payload
        self.m.d.sync += [
            self.ports.reply.valid.eq(1),
            reply.answer.eq(answer),
            reply.op.eq(self.command.op),
            reply.tag.eq(self.command.tag),
            reply.launch.eq(self.command.launch),
            reply.core.eq(self.core),
            reply.pipe.eq(pipe),
            reply.intra_block.eq(self._intra_block),
            reply.flag.eq(flag),
        ]

    def _trace(self, event: Event, pipe: Value, mode: Value, flag: Value) -> None:
        trace = self.ports.trace.payload
        self.m.d.sync += [
            self.ports.trace.valid.eq(1),
            trace.event.eq(event),
            trace.tag.eq(self.command.tag),
            trace.core.eq(self.core),
            trace.pipe.eq(pipe),
            trace.mode.eq(mode),
            trace.flag.eq(flag),
            trace.senders.eq(0),
            trace.receivers.eq(0),
        ]


def _counter_index(intra_block: Value, flag: Value) -> Value:
    return flag + Mux(intra_block, FLAGS, 0)
