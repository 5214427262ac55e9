"""Gives a block the pins that a Verilog designer expects."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from amaranth import Const, Module, Value, ValueCastable
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from . import axi

__all__ = ["AXI_PREFIX", "Pinned"]

AXI_PREFIX = "m_axi_"
"""Marks the pins of an AXI4 manager, as design tools expect."""
_INCR = 1
_HANDSHAKE = ("valid", "ready")
"""A field of such a name keeps ``payload`` in its pin's, or the two would be one pin."""


class Wire(NamedTuple):
    name: str
    is_input: bool
    shape: Any
    inner: Value | None
    """``None`` for an input that the block has no use for."""
    member: str = ""
    """The port of the block that it is part of."""
    is_field: bool = False


class Pinned(wiring.Component):
    """``block``, with a pin for each field of each payload and AXI4's own names on memory ports.

    Latency: that of ``block``.

    Ports:
        <port>_<field>: As ``wires`` lists them.
    """

    def __init__(self, block: wiring.Component) -> None:
        self.block = block
        self.wires = list(_wires_of(block))
        super().__init__({w.name: (In if w.is_input else Out)(w.shape) for w in self.wires})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.block = self.block
        for wire in self.wires:
            pin = Value.cast(getattr(self, wire.name))
            if wire.inner is not None:
                m.d.comb += wire.inner.eq(pin) if wire.is_input else pin.eq(wire.inner)
        return m


def _wires_of(block: wiring.Component) -> Iterator[Wire]:
    members = block.signature.members
    memory_ports = {
        name: member.signature
        for name, member in members.items()
        if member.is_signature and isinstance(member.signature, axi.ReadPort | axi.WritePort)
    }
    for path, member, value in block.signature.flatten(block):
        if isinstance(value, Const):
            continue  # The `ready` of a stream that is always ready.
        is_input = member.flow == In
        if path[0] in memory_ports:
            stem = f"{AXI_PREFIX}{path[0]}_{path[1]}"
        else:
            stem = "".join(f"{part}_" for part in path[:-1])
        if isinstance(value, ValueCastable) and isinstance(value.shape(), data.StructLayout):
            for name, field in value.shape():
                pin = f"{stem}{path[-1]}_{name}" if name in _HANDSHAKE else f"{stem}{name}"
                yield Wire(pin, is_input, field.shape, Value.cast(value[name]), path[0], True)
        else:
            yield Wire(f"{stem}{path[-1]}", is_input, member.shape, Value.cast(value), path[0])
    for name, port in memory_ports.items():
        request, response = ("ar", "r") if isinstance(port, axi.ReadPort) else ("aw", "b")
        size = port.beat["data"].width.bit_length() - 4
        for field, constant in (
            ("id", Const(0, 1)),
            ("size", Const(size, 3)),
            ("burst", Const(_INCR, 2)),
        ):
            yield Wire(f"{AXI_PREFIX}{name}_{request}{field}", False, len(constant), constant)
        yield Wire(f"{AXI_PREFIX}{name}_{response}id", True, 1, None)
