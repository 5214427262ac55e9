"""The middle of the pipeline: add the loop offsets, compute, and check the operands."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..config import CcuConfig
from ..formats.ccu import (
    BUFFER_BYTES,
    BUFFER_DIE_BIT,
    MAX_FOLD_INPUTS,
    MAX_LOCAL_BUFFER_BYTES,
    MissionStatus,
    TokenWord,
)
from ..formats.ccu_ports import Channel, Engine
from ..formats.transfer import (
    ADDRESS_BITS,
    DIE_ADDRESS_BIT,
    MAX_TRANSFER_BYTES,
    PE_BITS,
    Guard,
    RegisterFile,
    Space,
)
from ..lib.fields import bundle, copy
from ..lib.storage import Table
from .registers import Operands, RegisterStore
from .steps import Kind, Step, fail, forward

__all__ = ["ChannelWrite", "Execute"]

_BUFFER_BITS = (BUFFER_BYTES - 1).bit_length()
_LENGTH_BITS = MAX_TRANSFER_BYTES.bit_length()

_OPERATIONS = (Kind.TRANSFER, Kind.SYNC, Kind.FOLD)
_USE_REGISTERS = (Kind.LOAD, Kind.JUMP, Kind.GROUP, Kind.FORK, *_OPERATIONS)

ChannelWrite = bundle(valid=1, index=16, entry=Channel)

_Findings = bundle(
    connected=1,
    too_high=Out(1).array(2),
    token_valid=Out(1).array(2),
    empty=1,
    too_long=1,
    last_byte=_LENGTH_BITS,
)


class Execute(wiring.Component):
    """Adds a loop's offsets to a step, computes its result, and checks its operands.

    A mission's register instructions can form a chain, in which the next is fetched before this one
    commits. Registers are stored from ``computed``, just in time for that.

    Latency: 3 cycles from ``i`` to ``o``.

    Ports:
        pe, die: The numbers of this PE, and of this CCU's die.
        channel: Writes the table of each channel's peer.
        i, operands: The decoded step, and the values of its registers.
        chainable: ``i`` is a register instruction that cannot fail.
        chained: The next instruction of that context is being fetched.
        gathered, computed: The step after 1 cycle, with its offsets, and after 2, with its result.
        bad_loop: ``computed`` starts a Loop that is not valid.
        store: The write to a register.
        o: The step to commit, which is a FAULT if a check failed.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._config = config
        super().__init__(
            {
                "pe": In(PE_BITS),
                "die": In(1),
                "channel": In(ChannelWrite),
                "i": In(Step),
                "operands": In(Operands),
                "chainable": Out(1),
                "chained": In(1),
                "gathered": Out(Step),
                "computed": Out(Step),
                "bad_loop": In(1),
                "store": Out(RegisterStore),
                "o": Out(Step),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        operands, findings = Operands.create(path=("held",)), _Findings.create(path=("found",))
        with m.If(self.i.kind != Kind.NONE):
            m.d.sync += copy(operands, self.operands)
        self._gather(m, self.i, self.gathered)
        self._compute(m, self.gathered, operands, self.computed, findings)
        self._check(m, self.computed, findings, self.o)
        with m.If(self.computed.kind.matches(Kind.LOAD, Kind.PEER, Kind.HOST)):
            m.d.comb += self.store.file.eq(self.computed.file)
        m.d.comb += [
            self.store.index.eq(self.computed.index),
            self.store.value.eq(self.computed.value),
        ]
        return m

    def _gather(self, m: Module, step: Any, out: Any) -> None:
        config, offsets = self._config, step.record.offsets
        forward(m, out, step)
        with m.If(step.kind != Kind.NONE):
            m.d.sync += [
                out.chained.eq(self.chained),
                out.done.cke.eq(step.done.cke + offsets.cke),
                out.length.eq(step.length | self.operands.xn[2]),
            ]
            for ours, theirs in zip(out.buffers, step.buffers, strict=True):
                m.d.sync += ours.eq(theirs + offsets.buffer)
        with m.If(step.kind.matches(Kind.WAIT, Kind.SIGNAL)):
            m.d.sync += out.cke.eq(step.cke + offsets.cke)

        bad_id = Signal()
        m.d.comb += [
            bad_id.eq(
                self.operands.bad_id
                | (step.file == RegisterFile.XN) & (step.index >= config.xns)
                | (step.file == RegisterFile.GSA) & (step.index >= config.gsas)
            ),
            self.chainable.eq((step.kind == Kind.LOAD) & ~bad_id),
        ]
        fail(m, out, step.kind.matches(*_USE_REGISTERS) & bad_id, MissionStatus.BAD_ID)

    def _compute(self, m: Module, step: Any, operands: Any, out: Any, findings: Any) -> None:
        xn, gsa = operands.xn, operands.gsa
        forward(m, out, step)
        with m.Switch(step.kind):
            with m.Case(Kind.LOAD, Kind.SYNC, Kind.HOST):
                first = step.value | operands.arg | xn[0] | gsa[0]
                m.d.sync += out.value.eq(first + (xn[1] | gsa[1]))
            with m.Case(Kind.JUMP):
                m.d.sync += [out.value.eq(xn[0]), out.taken.eq(xn[1] != step.second)]
            with m.Case(Kind.GROUP, Kind.FORK):
                m.d.sync += [out.value.eq(xn[0]), out.second.eq(step.second | xn[1])]
            with m.Case(Kind.TRANSFER):
                for port, name in enumerate(("local", "remote")):
                    side, token = getattr(out, name), TokenWord(xn[port][: TokenWord.size])
                    address = Signal(64, name=f"{name}_address")
                    with m.If(getattr(step, name).space == Space.BUFFER):
                        m.d.comb += address.eq(step.buffers[port] << _BUFFER_BITS)
                    with m.Else():
                        offset = step.record.offsets.address << token.expansion
                        m.d.comb += address.eq(gsa[port] + offset)
                    m.d.sync += [
                        side.address.eq(address),
                        side.token.eq(Cat(token.tokenValue, token.tokenId)),
                        findings.too_high[port].eq(address[ADDRESS_BITS:].any()),
                        findings.token_valid[port].eq(token.valid),
                    ]

        connected, far_end = self._channel(m, step.channel)
        is_local = step.engine == Engine.LOCAL
        with m.If(step.kind.matches(Kind.TRANSFER, Kind.SYNC)):
            m.d.sync += [
                out.peer.eq(far_end.peer),
                out.die.eq(Mux(is_local, self.die, far_end.die)),
                findings.connected.eq(connected & (~is_local | (far_end.peer == self.pe))),
            ]
        buffers = Cat(side.space == Space.BUFFER for side in (step.local, step.remote))
        limit = Signal(_LENGTH_BITS, init=BUFFER_BYTES)
        with m.If((step.kind == Kind.TRANSFER) & ~buffers.any()):
            m.d.comb += limit.eq(MAX_TRANSFER_BYTES)
        with m.Elif(is_local & ~buffers.all()):
            m.d.comb += limit.eq(MAX_LOCAL_BUFFER_BYTES)
        with m.If(step.kind.matches(Kind.TRANSFER, Kind.FOLD)):
            m.d.sync += [
                findings.empty.eq(step.length == 0),
                findings.last_byte.eq(step.length - 1),
                findings.too_long.eq(
                    step.length[_LENGTH_BITS:].any() | (step.length[:_LENGTH_BITS] > limit)
                ),
            ]

    def _channel(self, m: Module, index: Value) -> tuple[Value, Any]:
        """Whether the channel is connected, and its peer and die."""
        count, update = self._config.channels, self.channel
        peers = Table(m, "peers", count, peer=PE_BITS, die=1)
        write, read = peers.write_port, peers.read_port()
        connected = Signal(count)
        chosen = Signal(count)
        m.d.comb += [
            write.en.eq(update.valid & (update.index < count)),
            write.addr.eq(update.index),
            write.data.peer.eq(update.entry.peer),
            write.data.die.eq(update.entry.die),
            chosen.eq(1 << write.addr),
            read.addr.eq(index),
        ]
        with m.If(write.en):
            m.d.sync += connected.eq(
                Mux(update.entry.connected, connected | chosen, connected & ~chosen)
            )
        return (index < count) & connected.bit_select(read.addr, 1), read.data

    def _check(self, m: Module, step: Any, findings: Any, out: Any) -> None:
        config = self._config
        forward(m, out, step)
        with m.Switch(step.kind):
            with m.Case(Kind.JUMP):
                fail(m, out, step.taken & (step.value > config.instructions), MissionStatus.BAD_PC)
            with m.Case(Kind.FORK):
                fail(m, out, self.bad_loop, MissionStatus.BAD_LOOP)
            with m.Case(Kind.TRANSFER):
                self._check_sides(m, step, findings, out)
            with m.Case(Kind.FOLD):
                last_output = (findings.last_byte[:_BUFFER_BITS] << step.widening)[_BUFFER_BITS:]
                past = Cat(
                    ((step.count > index) | (last_output >= index))
                    & (buffer ^ self.die << BUFFER_DIE_BIT >= config.buffers)
                    for index, buffer in enumerate(step.buffers)
                )
                fail(m, out, past.any(), MissionStatus.BAD_BUFFER)
                fail(m, out, step.count > MAX_FOLD_INPUTS, MissionStatus.BAD_REDUCE)
        with m.If(step.kind.matches(Kind.TRANSFER, Kind.FOLD)):
            fail(m, out, findings.too_long, MissionStatus.LOCAL_LENGTH)
            fail(m, out, findings.empty, MissionStatus.ZERO_LENGTH)
        with m.If(step.kind.matches(Kind.TRANSFER, Kind.SYNC)):
            fail(m, out, ~findings.connected, MissionStatus.BAD_CHANNEL)

        def check_cke(cke: Value, mask: Value) -> None:
            """Only its mask turns a field off."""
            fail(m, out, (cke >= config.ckes) & mask.any(), MissionStatus.BAD_ID)

        with m.If(step.kind.matches(Kind.WAIT, Kind.SIGNAL, Kind.SYNC)):
            check_cke(step.cke, step.mask | step.set | step.clear)
        with m.If(step.kind.matches(*_OPERATIONS)):
            check_cke(step.done.cke, step.done.mask)
            check_cke(step.notify.cke, step.notify.mask)

    def _check_sides(self, m: Module, step: Any, findings: Any, out: Any) -> None:
        for port, (side, die) in enumerate([(step.local, self.die), (step.remote, step.die)]):
            last = side.address + findings.last_byte
            at_peer = (step.engine == Engine.REMOTE) & (side is step.remote)
            denied = Mux(at_peer, MissionStatus.REMOTE_ACCESS, MissionStatus.LOCAL_TOKEN)
            fail(m, out, (side.guard == Guard.TOKEN) & ~findings.token_valid[port], denied)
            with m.If(side.space == Space.BUFFER):
                on_other_die = side.address[DIE_ADDRESS_BIT] != die
                is_past = last ^ die << DIE_ADDRESS_BIT >= self._config.buffers * BUFFER_BYTES
                fail(m, out, on_other_die | is_past, MissionStatus.BAD_BUFFER)
            with m.Else():
                too_high = findings.too_high[port] | last[ADDRESS_BITS]
                fail(m, out, too_high, MissionStatus.BAD_ADDRESS)
