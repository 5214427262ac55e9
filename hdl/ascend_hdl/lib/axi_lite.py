"""Puts a block behind AXI4-Lite, on one clock."""

from collections.abc import Iterator
from typing import Any

from amaranth import Cat, ClockDomain, DomainRenamer, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..formats.registers import BUSY, LOST, REGISTER_BITS, REGISTER_BYTES, Block, RegisterMap
from .axi import Response
from .pinned import Pinned
from .queue import Queue
from .replica import replica

__all__ = ["AxiLite"]

_PREFIX = "s_axil_"


class AxiLite(wiring.Component):
    """``pinned``, with its commands and replies in the registers of ``registers``.

    ``module`` names the block's Verilog module, and ``domains`` are its clock domains. Each reply
    port keeps ``depth`` records.

    Latency: 2 cycles from a write's ``valid`` to its response, and 1 for a read.

    Ports:
        aclk, aresetn: The one clock, and a synchronous reset that is active low.
        s_axil_<signal>: An AXI4-Lite subordinate with 32 data bits.
        irq: High while a reply waits to be read.
        <pin>: Each other pin of the block, as it is.
    """

    def __init__(
        self,
        pinned: Pinned,
        registers: RegisterMap,
        *,
        module: str,
        domains: tuple[str, ...],
        depth: int,
    ) -> None:
        self._pinned, self._registers = pinned, registers
        self._module, self._domains, self._depth = module, domains, depth
        mapped = {block.name for block in registers.blocks}
        self.wires = [wire for wire in pinned.wires if wire.member not in mapped]
        """The pins that it hands on."""
        address, word = registers.address_bits, REGISTER_BITS
        bus = {
            "awaddr": In(address),
            "awprot": In(3),
            "awvalid": In(1),
            "awready": Out(1),
            "wdata": In(word),
            "wstrb": In(word // 8),
            "wvalid": In(1),
            "wready": Out(1),
            "bresp": Out(2),
            "bvalid": Out(1),
            "bready": In(1),
            "araddr": In(address),
            "arprot": In(3),
            "arvalid": In(1),
            "arready": Out(1),
            "rdata": Out(word),
            "rresp": Out(2),
            "rvalid": Out(1),
            "rready": In(1),
        }
        super().__init__(
            {
                "aclk": In(1),
                "aresetn": In(1),
                **{_PREFIX + name: member for name, member in bus.items()},
                "irq": Out(1),
                **{wire.name: pinned.signature.members[wire.name] for wire in self.wires},
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.domains.sync = clock = ClockDomain(local=True)
        m.d.comb += [clock.clk.eq(self.aclk), clock.rst.eq(~self.aresetn)]
        pinned = self._pinned
        one_clock = DomainRenamer(dict.fromkeys(self._domains, "sync"))
        m.submodules.unit = one_clock(replica(platform, self._module, pinned, self._domains))
        for wire in self.wires:
            outer, inner = (Value.cast(getattr(each, wire.name)) for each in (self, pinned))
            m.d.comb += inner.eq(outer) if wire.is_input else outer.eq(inner)

        busy = Cat(getattr(pinned, w.name) for w in self.wires if w.name.endswith("busy"))
        readable: dict[int, Value] = {BUSY: busy.any()}
        writable: list[int] = []
        held_back, replies = [], []
        for block in self._registers.blocks:
            record = Signal(block.port.layout.size, name=f"{block.name}_record")
            status = Signal(2, name=f"{block.name}_status")
            words = dict(_words(block, record))
            readable |= {block.status: status, **words}
            if block.is_command:
                self._command(m, block, record, status[0], words)
                held_back.append(status[0] & self._writes_to(block.strobe, *words))
                writable += [block.strobe, *words]
            else:
                self._reply(m, block, record, status)
                replies.append(status[0])
                writable += [block.strobe, block.status]
        m.d.comb += self.irq.eq(Cat(replies).any())
        self._write(m, self._writes_to(*writable), Cat(held_back).any())
        self._read(m, readable)
        return m

    def _writes_to(self, *addresses: int) -> Value:
        word = self.s_axil_awaddr[2:]
        return word.matches(*(address // REGISTER_BYTES for address in addresses))

    def _written(self, address: int) -> Value:
        return self.s_axil_awready & self._writes_to(address)

    def _pins_of(self, block: Block) -> tuple[Value, Value]:
        """The ``valid`` of a port of the unit, and its payload."""
        pins = (w.name for w in self._pinned.wires if w.member == block.name and w.is_field)
        payload = Cat(getattr(self._pinned, pin) for pin in pins)
        return getattr(self._pinned, f"{block.name}_valid"), payload

    def _command(
        self, m: Module, block: Block, record: Value, offered: Value, words: dict[int, Value]
    ) -> None:
        valid, payload = self._pins_of(block)
        m.d.comb += [valid.eq(offered), payload.eq(record)]
        ready = getattr(self._pinned, f"{block.name}_ready")
        m.d.sync += offered.eq(offered & ~ready | self._written(block.strobe))
        lanes = Cat(bit.replicate(8) for bit in self.s_axil_wstrb)
        for address, word in words.items():
            mask, data = lanes[: len(word)], self.s_axil_wdata[: len(word)]
            with m.If(self._written(address)):
                m.d.sync += word.eq(word & ~mask | data & mask)

    def _reply(self, m: Module, block: Block, record: Value, status: Value) -> None:
        valid, payload = self._pins_of(block)
        m.submodules[f"{block.name}_replies"] = replies = Queue(len(record), self._depth)
        lost = Signal(name=f"{block.name}_lost")
        cleared = self._written(block.status) & self.s_axil_wstrb[0] & self.s_axil_wdata[LOST]
        m.d.sync += lost.eq(lost & ~cleared | valid & ~replies.i.ready)
        m.d.comb += [
            replies.i.valid.eq(valid),
            replies.i.payload.eq(payload),
            replies.o.ready.eq(self._written(block.strobe)),
            record.eq(Mux(replies.o.valid, replies.o.payload, 0)),
            status.eq(Cat(replies.o.valid, lost)),
        ]

    def _write(self, m: Module, is_writable: Value, held_back: Value) -> None:
        """The two ``ready`` signals are one register, since AXI forbids a path from an input."""
        offered = self.s_axil_awvalid & self.s_axil_wvalid
        free = ~self.s_axil_awready & ~self.s_axil_bvalid
        m.d.sync += self.s_axil_awready.eq(offered & free & ~held_back)
        m.d.comb += self.s_axil_wready.eq(self.s_axil_awready)
        with m.If(self.s_axil_awready):
            m.d.sync += self.s_axil_bvalid.eq(1)
            m.d.sync += self.s_axil_bresp.eq(Mux(is_writable, Response.OKAY, Response.SLVERR))
        with m.Elif(self.s_axil_bready):
            m.d.sync += self.s_axil_bvalid.eq(0)

    def _read(self, m: Module, readable: dict[int, Value]) -> None:
        m.d.comb += self.s_axil_arready.eq(~self.s_axil_rvalid)
        with m.If(self.s_axil_arvalid & self.s_axil_arready):
            m.d.sync += [self.s_axil_rvalid.eq(1), self.s_axil_rresp.eq(Response.OKAY)]
            with m.Switch(self.s_axil_araddr[2:]):
                for address, value in readable.items():
                    with m.Case(address // REGISTER_BYTES):
                        m.d.sync += self.s_axil_rdata.eq(value)
                with m.Default():
                    m.d.sync += [self.s_axil_rdata.eq(0), self.s_axil_rresp.eq(Response.SLVERR)]
        with m.Elif(self.s_axil_rready):
            m.d.sync += self.s_axil_rvalid.eq(0)


def _words(block: Block, record: Value) -> Iterator[tuple[int, Value]]:
    """The address of each register of the block's fields, and its bits of the record."""
    for field in block.fields:
        bits = record[field.offset : field.offset + field.bits]
        for word in range(field.words):
            yield (
                field.address + word * REGISTER_BYTES,
                bits[word * REGISTER_BITS :][:REGISTER_BITS],
            )
