"""What a command means for the core that gave it, and whether it is allowed."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..config.ffts import FftsConfig
from ..formats.ffts import COMMAND, CORE_BITS, FLAGS, Answer, Message, Mode, Op
from .tables import core_row, cubes, launch_row

__all__ = ["Decoder"]


class Decoder(wiring.Component):
    """Works out what a command means for its core, and whether it is allowed.

    Latency: 2 cycles from ``accept``; the first group of outputs comes after 1.

    Ports:
        accept, offered: Take this command.
        core, launch: The table rows that the command names, from the cycle after ``accept``.
        unmatched_full: The core's count of sets of this flag that have yet to fire is at its limit.
        command, mode, flag, is_cube: After 1 cycle: the command, its flag, and its kind of core.
        needs_sibling, sibling: Whether the block's other vector core has to match a set, and which
            it is.
        senders, receivers, received_flag: Of a set in any mode but 0: a bit for each core that
            takes part, and the id that the receivers count.
        block: Of a START: a bit for each core of the new block.
        refused, refusal: The command is not allowed, and why.
    """

    def __init__(self, config: FftsConfig) -> None:
        self._config = config
        super().__init__(
            {
                "accept": In(1),
                "offered": In(COMMAND.layout),
                "core": In(core_row(config)),
                "launch": In(launch_row(config)),
                "unmatched_full": In(1),
                "command": Out(COMMAND.layout),
                "mode": Out(Mode),
                "flag": Out(8),
                "is_cube": Out(1),
                "needs_sibling": Out(1),
                "sibling": Out(CORE_BITS),
                "senders": Out(config.cores),
                "receivers": Out(config.cores),
                "received_flag": Out(range(2 * FLAGS)),
                "block": Out(config.cores),
                "refused": Out(1),
                "refusal": Out(Answer),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        offered, message = self.offered, Message(self.offered.message)
        intra_block = offered.op.matches(Op.SET_INTRA_BLOCK, Op.WAIT_INTRA_BLOCK)
        with m.If(self.accept):
            m.d.sync += [
                self.command.eq(offered),
                self.is_cube.eq((self._mask(offered.core) & cubes(self._config)).any()),
                self.mode.eq(Mux(intra_block, Mode.INTRA_BLOCK, 0)),
                self.flag.eq(offered.flag),
            ]
            with m.If(offered.op == Op.SET):
                m.d.sync += [self.mode.eq(message.mode), self.flag.eq(message.flag)]

        receivers = self._route(m)
        m.d.sync += [self.receivers.eq(receivers), self.refused.eq(0)]
        # Later assignments win, so the most basic fault comes last.
        for answer, broken in reversed(self._rules(m, receivers)):
            with m.If(broken):
                m.d.sync += [self.refused.eq(1), self.refusal.eq(answer)]
        return m

    def _mask(self, core: Value, present: Value | int = 1) -> Value:
        """It is empty for a core that the chip does not have."""
        return (Value.cast(present) << core)[: self._config.cores]

    def _route(self, m: Module) -> Value:
        """Work out whom a set involves, and return its receivers."""
        core, flag = self.core, self.flag
        receivers, cube, vector0, vector1 = (
            Signal(self._config.cores, name=f"{name}_mask")
            for name in ("receivers", "cube", "vector0", "vector1")
        )
        is_second = self.command.core != core.vector0
        m.d.comb += [
            cube.eq(self._mask(core.cube, core.cubes)),
            vector0.eq(self._mask(core.vector0, core.vectors != 0)),
            vector1.eq(self._mask(core.vector1, core.vectors == 2)),
        ]
        m.d.sync += [
            self.needs_sibling.eq(0),
            self.sibling.eq(Mux(is_second, core.vector0, core.vector1)),
            self.senders.eq(self._mask(self.command.core)),
            self.received_flag.eq(flag),
        ]
        with m.If(self.mode == Mode.INTRA_BLOCK):
            with m.If(self.is_cube):
                m.d.comb += receivers.eq(Mux(flag >= FLAGS, vector1, vector0))
                m.d.sync += self.received_flag.eq(flag % FLAGS)
            with m.Else():
                m.d.comb += receivers.eq(cube)
                m.d.sync += self.received_flag.eq(Cat(flag[:4], is_second))
        with m.Elif(self.is_cube):
            m.d.comb += receivers.eq(Mux(self.mode == Mode.VECTORS, 0, vector0 | vector1))
        with m.Else():
            m.d.comb += receivers.eq(Mux(self.mode == Mode.VECTORS, vector0 | vector1, cube))
            m.d.sync += [
                self.needs_sibling.eq(core.vectors == 2),
                self.senders.eq(vector0 | vector1),
            ]
        return receivers

    def _rules(self, m: Module, receivers: Value) -> list[tuple[Answer, Value]]:
        """Each refusal and its condition, the most basic first."""
        config, command, core = self._config, self.command, self.core
        message = Message(command.message)
        is_set = command.op.matches(Op.SET, Op.SET_INTRA_BLOCK)
        is_sync = is_set | command.op.matches(Op.WAIT, Op.WAIT_INTRA_BLOCK)
        needs_base = is_sync & Const(config.needs_base_address)
        reserved = Cat(message.reserved0, message.reserved1)
        malformed = (message.count != 1) | (message.mode == 3) | reserved.any()
        intra_block_flags = Mux(self.is_cube, 2 * FLAGS, FLAGS) if config.intra_block else 0
        flags = Mux(self.mode == Mode.INTRA_BLOCK, intra_block_flags, FLAGS)
        return [
            (Answer.BAD_COMMAND, self._is_bad_command(m)),
            (Answer.DISABLED, is_sync & ~core.enabled),
            (Answer.BASE_MISSING, needs_base & ~core.base_set),
            (Answer.BASE_WRONG, needs_base & ~core.base_right),
            (Answer.BAD_MESSAGE, (command.op == Op.SET) & malformed),
            (Answer.BAD_FLAG, is_sync & (self.flag >= flags)),
            (Answer.NO_PARTNER, is_set & (self.mode != Mode.ALL) & (receivers == 0)),
            (Answer.TOO_MANY_SETS, (command.op == Op.SET) & self.unmatched_full),
        ]

    def _is_bad_command(self, m: Module) -> Value:
        config, command, launch = self._config, self.command, self.launch
        cube, vector0, vector1 = (
            Signal(config.cores, name=f"new_{name}_mask") for name in ("cube", "vector0", "vector1")
        )
        m.d.comb += [
            cube.eq(self._mask(command.cube, launch.cubes) & cubes(config)),
            vector0.eq(self._mask(command.vector0, launch.vectors != 0) & ~cubes(config)),
            vector1.eq(self._mask(command.vector1, launch.vectors == 2) & ~cubes(config)),
        ]
        m.d.sync += self.block.eq(cube | vector0 | vector1)
        bad_block = (
            launch.cubes & (cube == 0)
            | (launch.vectors != 0) & (vector0 == 0)
            | (launch.vectors == 2) & ((vector1 == 0) | (command.vector0 == command.vector1))
        )
        bad_shape = (
            (command.blocks == 0) | (command.vectors == 3) | ~command.cubes & (command.vectors == 0)
        )
        no_launch = command.launch >= config.cores
        no_core = (command.core >= config.cores) | ~self.core.joined

        bad = Signal(name="bad_command")
        with m.Switch(command.op):
            with m.Case(Op.LAUNCH):
                m.d.comb += bad.eq(no_launch | launch.open | bad_shape)
            with m.Case(Op.START):
                all_started = launch.started == launch.blocks
                m.d.comb += bad.eq(no_launch | ~launch.open | all_started | bad_block)
            with m.Case(Op.FINISH):
                m.d.comb += bad.eq(no_launch | ~launch.open)
            with m.Case(Op.WAIT, Op.WAIT_INTRA_BLOCK):
                m.d.comb += bad.eq(no_core | self.core.parked.bit_select(command.pipe, 1))
            with m.Default():
                m.d.comb += bad.eq(no_core)
        return bad
