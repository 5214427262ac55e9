"""Each proof keeps a ledger from the unit's outputs alone, for one flag id on any core.

The invariants tie the ledger to the RAMs while the unit is idle or walking, so the induction has to
span the states between those. Commands need not follow the protocol.
"""

from amaranth import Array, Assert, Assume, Cat, Const, Cover, Mux, ResetSignal, Signal
from amaranth.lib import wiring

from ascend_cosim.sim.verilog import unelaborated
from ascend_hdl.config import FftsConfig
from ascend_hdl.ffts.tables import arrived_bits, core_row, launch_row
from ascend_hdl.ffts.unit import Ffts, Sequencer, _State
from ascend_hdl.formats.ffts import COMMAND, FLAGS, PIPES, Answer, Event, Mode, Op, cube_core

from .traffic import message

CONFIG = FftsConfig(blocks=1)
CORES = range(CONFIG.cores)
CUBES = [cube_core(index) for index in range(CONFIG.blocks)]
VECTORS = [core for core in CORES if core not in CUBES]
ARRIVED_BITS = arrived_bits(CONFIG)
LAUNCHES = range(2)  # Of NoEarlyFire.
DEPTH = 4  # From IDLE through DECODE, EXECUTE and MATCH.


class Harness(wiring.Component):
    offered: wiring.In(1)
    command: wiring.In(COMMAND.layout.size)
    choice: wiring.In(5)

    def __init__(self, flag):
        super().__init__()
        self.flag = flag  # A free one would take the solver many times as long.

    def elaborate(self, platform):
        self.ports = ports = unelaborated(Ffts(CONFIG))
        self.unit = unit = Sequencer(ports, CONFIG)
        self.m = m = unit.m
        m.d.comb += [ports.command.valid.eq(self.offered), ports.command.payload.eq(self.command)]
        self.cores = [self.row(unit.cores, core_row(CONFIG), index) for index in CORES]
        self.launches = [self.row(unit.launches, launch_row(CONFIG), index) for index in CORES]
        self.walking = unit.state.matches(_State.WALK, _State.CLOSE)
        self.settled = self.walking | (unit.state == _State.IDLE)
        self.visited = [unit.visiting & (unit.core == index) for index in CORES]
        self.to_do = [
            (unit.state == _State.WALK) & unit.unvisited[i] | self.visited[i] for i in CORES
        ]
        self.sweeping = unit.state == _State.SWEEP

        # The core and mode are chosen during the sweep, and then stay.
        self.chosen = Signal.like(self.choice)
        with m.If(self.sweeping):
            m.d.sync += self.chosen.eq(self.choice)
            self.holds(unit.core < CONFIG.cores, ~ports.reply.valid, ~ports.trace.valid)
            self.holds(~ports.leftover.valid)
            for index in CORES:
                with m.If(index < unit.core):
                    self.holds(self.cores[index].as_value() == 0, ~self.launches[index].open)
        self.holds(unit.state <= _State.CLOSE, ~unit.visiting | (unit.state == _State.WALK))
        with m.If(self.walking):
            self.holds(unit.command.op.matches(Op.START, Op.FINISH, Op.SET, Op.SET_INTRA_BLOCK))
            self.holds((unit.command.op == Op.SET_INTRA_BLOCK) == (unit.decoded.mode > 3))
            self.holds(unit.decoded.mode.matches(*Mode))
        self.holds(~unit.visiting | (unit.core < CONFIG.cores))
        for index, row in enumerate(self.cores):
            with m.If(self.visited[index]):
                self.holds(unit.cores.row == row, ~unit.unvisited[index])
                self.holds(unit.receives == unit.receivers[index])
                self.holds(unit.sends == unit.senders[index] & (unit.decoded.mode <= 3))
        self.claim(m)
        return m

    def row(self, table, layout, index):
        port = table.ram.read_port(domain="comb")
        self.m.d.comb += port.addr.eq(index)
        return layout(port.data)

    def doing(self, *ops):
        return self.walking & self.unit.command.op.matches(*ops)

    def holds(self, *conditions):
        for condition in conditions:  # A comprehension would hide the caller from ``src_loc_at``.
            self.m.d.comb += Assert(condition, src_loc_at=1)

    def covers(self, commands, condition):
        """The condition is met if one block runs these commands. A free search takes too long."""
        opening = [
            {"op": Op.LAUNCH, "blocks": 1, "cubes": 1, "vectors": 2, "enabled": 1},
            {"op": Op.START, "cube": CUBES[0], "vector0": VECTORS[0], "vector1": VECTORS[1]},
        ]
        script = Array(COMMAND.codec.pack(**fields) for fields in opening + commands)
        step, strayed = Signal(range(len(script) + 1)), Signal(reset_less=True)
        on_script = self.offered & (self.command == script[step]) & ~ResetSignal()
        self.m.d.sync += [
            step.eq(step + self.ports.command.ready),
            strayed.eq(strayed | ~on_script),
        ]
        self.m.d.comb += Cover(condition & ~strayed)

    def traced(self, event):
        return self.ports.trace.valid & (self.ports.trace.payload.event == event)

    def ledger(self, change):
        """A sum of changes: before this cycle's records, and after them."""
        before, after = Signal(6), Signal(6)
        self.m.d.comb += after.eq(change(before))
        self.m.d.sync += before.eq(after)
        with self.m.If(self.sweeping):
            self.holds(before == 0)
        return before, after


class CountsAreConserved(Harness):
    """Here ``flag`` numbers the intra-block counters too, from ``FLAGS`` on."""

    def set_and_wait(self):
        intra_block, flag = divmod(self.flag, FLAGS)
        ops = (Op.SET_INTRA_BLOCK, Op.WAIT_INTRA_BLOCK) if intra_block else (Op.SET, Op.WAIT)
        fields = {"flag": flag, "message": message(Mode.CUBE_VECTOR, flag)}
        return [
            {"op": ops[0], "core": CUBES[0]} | fields,
            {"op": ops[1], "core": VECTORS[0]} | fields,
        ]

    def claim(self, m):
        trace, reply = self.ports.trace.payload, self.ports.reply.payload
        core, counter = self.chosen[:3], self.flag

        def is_watched(intra_block, flag):
            return flag + Mux(intra_block, FLAGS, 0) == counter

        def answered(answer):
            mine = (reply.core == core) & is_watched(reply.intra_block, reply.flag)
            return self.ports.reply.valid & (reply.answer == answer) & mine

        in_trace = is_watched(trace.mode == Mode.INTRA_BLOCK, trace.flag)
        raised = self.traced(Event.FIRE) & in_trace & trace.receivers.bit_select(core, 1)
        consumed = self.traced(Event.CONSUME) & in_trace & (trace.core == core)
        released, overflowed = answered(Answer.RELEASED), answered(Answer.OVERFLOW)
        before, count = self.ledger(lambda count: count + raised - released - overflowed)

        unit, firing = self.unit, self.doing(Op.SET, Op.SET_INTRA_BLOCK)
        delivering = firing & (unit.counter_index == counter)
        with m.If(firing):
            intra_block = unit.decoded.mode == Mode.INTRA_BLOCK
            self.holds((unit.counter_index >= FLAGS) == intra_block, unit.counter_index < 3 * FLAGS)

        self.covers(self.set_and_wait(), released)
        with m.If(core < CONFIG.cores):
            self.holds(released == consumed, ~released | (before != 0))
            self.holds(~overflowed | (before == 16))
            for index, row in enumerate(self.cores):
                with m.If(self.settled & (core == index)):
                    stored = row.counters.word_select(counter, 4)
                    due = delivering & self.to_do[index] & unit.receivers[index]
                    self.holds(count == stored + due)
                    parked = (row.parked[p] & (row.awaited[p] == counter) for p in range(PIPES))
                    self.holds(~Cat(parked).any() | (stored == 0))


class NoEarlyFire(Harness):
    def claim(self, m):
        trace, leftover = self.ports.trace.payload, self.ports.leftover
        core, flag, mode = self.chosen[:3], Const(self.flag, 4), self.chosen[3:]
        position = Cat(flag, mode)
        offered = self.ports.command.payload
        m.d.comb += Assume((offered.launch < len(LAUNCHES)) & (offered.blocks < 4))
        unit, decoded = self.unit, self.unit.decoded
        firing = self.doing(Op.SET) & (decoded.flag[:4] == flag)
        self.meeting = firing & (decoded.mode == Mode.ALL)
        self.arrived = [row.unmatched.word_select(flag, 4).any() for row in self.cores]

        in_trace = (trace.mode == mode) & (trace.flag == flag)
        made = self.traced(Event.SET) & in_trace & (trace.core == core)
        taken = self.traced(Event.FIRE) & in_trace & trace.senders.bit_select(core, 1)
        left = leftover.valid & (leftover.payload.core == core)
        before, sets = self.ledger(lambda sets: Mux(left, 0, sets + made - taken))

        with m.If((core < CONFIG.cores) & (mode < 3)):
            self.holds(~taken | (before != 0))
            reported = leftover.payload.unmatched.as_value().word_select(position, 4)
            self.holds(~left | (reported == before))
            for index, row in enumerate(self.cores):
                with m.If(self.settled & (core == index)):
                    due = firing & (decoded.mode == mode) & self.to_do[index] & unit.senders[index]
                    self.holds(sets + due == row.unmatched.word_select(position, 4))
            senders = sum(trace.senders[index] for index in CORES)
            with m.If(taken & (mode == Mode.ALL)):
                launch = unit.launches.row
                each = Mux(decoded.is_cube, launch.cubes, launch.vectors)
                self.holds(senders == scaled(launch.blocks, each))

        barrier = [
            {"op": Op.SET, "core": sender, "message": message(Mode.ALL, self.flag)}
            for sender in VECTORS
        ]
        self.covers(barrier, taken & (senders == len(VECTORS)))

        with m.If(self.settled):
            for index in CORES:
                self.core_is_consistent(m, index)
            for number in LAUNCHES:
                self.launch_is_consistent(m, number, flag)
        for number in LAUNCHES:
            with m.If(self.walking & (unit.launch == number)):
                self.walk_is_consistent(m, number, flag)
        self.holds(~self.walking | (unit.launch < len(LAUNCHES)))

    def is_in_block(self, m, index, launch, block):
        self.holds(launch.members[index], launch.cubes if index in CUBES else launch.vectors != 0)
        if index in VECTORS:
            self.holds((block.vector0 == index) | (launch.vectors == 2) & (block.vector1 == index))
            with m.If(launch.vectors == 2):
                self.holds(block.vector0.matches(*VECTORS), block.vector1.matches(*VECTORS))
                self.holds(block.vector0 != block.vector1)

    def is_in_launch(self, index, number):
        return self.cores[index].joined & (self.cores[index].launch == number)

    def core_is_consistent(self, m, index):
        core = self.cores[index]
        self.holds(Mux(core.joined, core.launch < len(LAUNCHES), ~self.arrived[index]))
        for number in LAUNCHES:
            launch = self.launches[number]
            with m.If(self.is_in_launch(index, number)):
                self.holds(launch.open, launch.vectors == core.vectors)
                self.is_in_block(m, index, launch, core)

    def launch_is_consistent(self, m, number, flag):
        unit, launch = self.unit, self.launches[number]
        walked = unit.launch == number
        starting = [self.doing(Op.START) & to_do for to_do in self.to_do]
        loses_core = Cat(starting[i] & self.is_in_launch(i, number) for i in CORES).any()
        whole = ~unit.scattered[number] & ~loses_core & ~(walked & self.doing(Op.FINISH))
        with m.If(launch.open):
            self.holds(launch.vectors < 3, launch.blocks < 4, launch.started <= launch.blocks)
        with m.If(launch.open & whole):
            present = [launch.members[i] & ~(walked & starting[i]) for i in CORES]
            self.holds(*(~present[i] | self.is_in_launch(i, number) for i in CORES))
            for is_cube, each in enumerate([launch.vectors, launch.cubes]):
                kind = CUBES if is_cube else VECTORS
                self.holds(sum(launch.members[i] for i in kind) == scaled(launch.started, each))
                with m.If(~(self.meeting & walked & (unit.decoded.is_cube == is_cube))):
                    arrived = sum(present[i] & self.arrived[i] for i in kind)
                    self.holds(tally(launch, flag, is_cube) == arrived[:ARRIVED_BITS])

    def walk_is_consistent(self, m, number, flag):
        unit, launch, copy = self.unit, self.launches[number], self.unit.launches.row
        self.holds(launch.open, copy.open, copy.cubes == launch.cubes)
        self.holds(copy.vectors == launch.vectors, copy.blocks == launch.blocks)
        with m.If(self.doing(Op.START)):
            for index in CORES:
                with m.If(self.to_do[index]):
                    self.is_in_block(m, index, launch, unit.command)
        with m.Elif(self.doing(Op.FINISH)):
            self.holds(*(self.to_do[i] | ~self.is_in_launch(i, number) for i in CORES))
        with m.Else():
            self.holds(copy.started == launch.started, copy.members == launch.members)
            for is_cube in (0, 1):
                with m.If(~(self.meeting & (unit.decoded.is_cube == is_cube))):
                    self.holds(tally(copy, flag, is_cube) == tally(launch, flag, is_cube))
        with m.If(self.meeting):
            self.holds(~unit.scattered[number])
            for i in CORES:
                is_peer = launch.members[i] & (unit.decoded.is_cube == (i in CUBES))
                self.holds(unit.senders[i] == is_peer, ~self.to_do[i] | is_peer & self.arrived[i])
            done = (unit.senders[i] & ~self.to_do[i] & self.arrived[i] for i in CORES)
            self.holds(unit.still_arrived == sum(done)[:ARRIVED_BITS])


def tally(launch, flag, is_cube):
    return launch.arrived.word_select(flag + FLAGS * is_cube, ARRIVED_BITS)


def scaled(blocks, each):
    """``blocks * each`` for 0, 1 or 2, without a multiplier to slow the solver."""
    return Mux(each == 2, blocks << 1, Mux(each == 1, blocks, 0))
