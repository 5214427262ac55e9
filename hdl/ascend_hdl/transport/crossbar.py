"""One plane of the switch."""

from functools import reduce
from operator import and_, or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, flipped

from ..config import TransportConfig
from ..config.checks import require_range
from ..config.topology import MAX_PES
from ..lib.fields import moves
from ..lib.interfaces import Link
from ..lib.replica import replica
from . import layouts
from .link import LinkReceiver, LinkSender
from .streams import PacketArbiter, header_of

__all__ = ["Crossbar"]

# Every output sees every input. Outputs are grouped so that no module holds all of those wires.
_BANK_OUTPUTS = 8


def _module_name(part: str, config: TransportConfig, *sizes: int) -> str:
    parameters = (config.data_bytes, config.link_credits, *sizes)
    return "_".join(["crossbar", part, *map(str, parameters)])


class Crossbar(wiring.Component):
    """One plane of the switch: passes each packet, whole, to the port that its header names.

    Inputs are buffered, and each output serves them round-robin with no gap between packets. A
    packet for a port that does not exist goes back to the port that it came from.

    Latency: 2 cycles.

    Ports:
        rx, tx: The links from and to each PE.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, ports: int) -> None:
        require_range("ports", ports, 2, MAX_PES)
        self._config = config
        link = Link(config.data_bytes)
        super().__init__(
            {"rx": In(link).array(ports), "tx": Out(link).array(ports), "busy": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, ports = self._config, len(self.rx)
        inputs = [_Input(config, ports) for _ in range(ports)]
        taken = Signal(ports)
        offering = Signal(ports)
        for index, block in enumerate(inputs):
            m.submodules[f"input{index}"] = replica(
                platform, _module_name("input", config, ports), block
            )
            wiring.connect(m, flipped(self.rx[index]), block.rx)
            m.d.comb += [block.index.eq(index), block.take.eq(taken[index])]

        m.d.comb += offering.eq(Cat(block.valid for block in inputs))
        route_bits = [Signal(ports, name=f"route_bit{n}") for n in range(len(inputs[0].route))]
        for digit, bits in enumerate(route_bits):
            m.d.comb += bits.eq(Cat(block.route[digit] for block in inputs))

        banks = []
        for first in range(0, ports, _BANK_OUTPUTS):
            outputs = min(_BANK_OUTPUTS, ports - first)
            banks.append(bank := _Bank(config, ports, outputs))
            m.submodules[f"outputs_from{first}"] = replica(
                platform, _module_name("bank", config, ports, outputs), bank
            )
            m.d.comb += [bank.first.eq(first), bank.offering.eq(offering)]
            m.d.comb += [bank.flits[n].eq(block.flit) for n, block in enumerate(inputs)]
            m.d.comb += [bank.route_bits[n].eq(bits) for n, bits in enumerate(route_bits)]
            for offset, link in enumerate(bank.tx):
                wiring.connect(m, link, flipped(self.tx[first + offset]))

        m.d.comb += [
            taken.eq(reduce(or_, (bank.taken for bank in banks))),
            self.busy.eq(Cat([each.busy for each in inputs] + [bank.busy for bank in banks]).any()),
        ]
        return m


class _Input(wiring.Component):
    """Buffers the flits of one link, and offers the oldest to the output that its packet names.

    Latency: 1 cycle.

    Ports:
        index: The number of this port.
        rx: The link.
        valid, flit, route: The flit on offer, and its output.
        take: That output takes it.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, ports: int) -> None:
        self._config, self._ports = config, ports
        super().__init__(
            {
                "index": In(range(ports)),
                "rx": In(Link(config.data_bytes)),
                "flit": Out(layouts.flit(config).size),
                "route": Out(range(ports)),
                "valid": Out(1),
                "take": In(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = LinkReceiver(self._config)
        wiring.connect(m, flipped(self.rx), receiver.rx)
        flit = receiver.o.payload
        in_payload = Signal()
        destination = header_of(flit).destination
        held_route = Signal.like(self.route)
        new_route = Mux(destination < self._ports, destination, self.index)
        m.d.comb += [
            self.flit.eq(flit),
            self.route.eq(Mux(in_payload, held_route, new_route)),
            self.valid.eq(receiver.o.valid),
            receiver.o.ready.eq(self.take),
            self.busy.eq(receiver.busy),
        ]
        with m.If(self.take):
            m.d.sync += [in_payload.eq(~flit.last), held_route.eq(self.route)]
        return m


class _Bank(wiring.Component):
    """A group of neighbouring outputs.

    Latency: 1 cycle.

    Ports:
        first: The number of its first output.
        offering, flits: A bit for each input that offers a flit, and those flits.
        route_bits: Bit i of ``route_bits[d]`` is bit d of the output that input i wants.
        taken: A bit for each input whose flit is taken.
        tx: The links.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, ports: int, outputs: int) -> None:
        self._config = config
        super().__init__(
            {
                "first": In(range(ports)),
                "flits": In(layouts.flit(config).size).array(ports),
                "offering": In(ports),
                "route_bits": In(ports).array((ports - 1).bit_length()),
                "taken": Out(ports),
                "tx": Out(Link(config.data_bytes)).array(outputs),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, ports = self._config, len(self.flits)
        outputs = [_Output(config, ports) for _ in self.tx]
        for offset, output in enumerate(outputs):
            m.submodules[f"output{offset}"] = replica(
                platform, _module_name("output", config, ports), output
            )
            wiring.connect(m, output.tx, flipped(self.tx[offset]))
            index = self.first | offset
            matching = (Mux(index[n], bits, ~bits) for n, bits in enumerate(self.route_bits))
            m.d.comb += output.requests.eq(reduce(and_, matching, self.offering))
            m.d.comb += [output.flits[n].eq(flit) for n, flit in enumerate(self.flits)]
        m.d.comb += [
            self.taken.eq(reduce(or_, (output.taken for output in outputs))),
            self.busy.eq(Cat(output.busy for output in outputs).any()),
        ]
        return m


class _Output(wiring.Component):
    """Sends the packets of the inputs that want this link, round-robin.

    Latency: 1 cycle.

    Ports:
        requests, flits: A bit for each input that offers a flit here, and every input's flit.
        taken: The bit of the input whose flit is taken.
        tx: The link.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, ports: int) -> None:
        self._config = config
        super().__init__(
            {
                "flits": In(layouts.flit(config).size).array(ports),
                "requests": In(ports),
                "taken": Out(ports),
                "tx": Out(Link(config.data_bytes)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.arbiter = arbiter = PacketArbiter(len(self.flits))
        m.submodules.sender = sender = LinkSender(self._config)
        wiring.connect(m, sender.tx[0], flipped(self.tx))
        with m.Switch(arbiter.source):
            for index, flit in enumerate(self.flits):
                with m.Case(index):
                    m.d.comb += sender.i.payload.eq(flit)
        m.d.comb += [
            arbiter.requests.eq(self.requests),
            arbiter.ready.eq(sender.i.ready),
            arbiter.last.eq(sender.i.payload.last),
            sender.i.valid.eq(arbiter.valid),
            self.taken.eq(moves(sender.i) << arbiter.source),
            self.busy.eq(sender.busy),
        ]
        return m
