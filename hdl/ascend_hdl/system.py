"""Several PEs and their switch, on one clock."""

from itertools import product
from typing import Any

from amaranth import DomainRenamer, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from .chip import Chip
from .config.topology import PLANES, Topology
from .formats.chip import ports_of
from .formats.port import PortKind
from .lib import axi
from .lib.replica import replica
from .transport import Crossbar

__all__ = ["System"]


class System(wiring.Component):
    """The whole design as one block, with no gated clock.

    Each name but ``working`` starts with ``pe<n>_``.

    Latency: that of the units. The links are bare wires, and memory is outside.

    Ports:
        <memory port>: Each AXI4 port of ``Chip``, as it is.
        <software port>_valid, _bits, _ready: Each software port of ``Chip``. Only a command has
            ``_ready``.
        working: High while any unit is busy.
    """

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        config, pes = topology.chip, topology.pes
        self._chips = [Chip(config) for _ in range(pes)]
        self.memory_ports = {
            name: member
            for name, member in self._chips[0].signature.members.items()
            if member.is_signature and isinstance(member.signature, axi.ReadPort | axi.WritePort)
        }
        own = dict(self.memory_ports)
        for port in ports_of(config):
            forward = In if port.kind is PortKind.COMMAND else Out
            own |= {
                f"{port.path}_valid": forward(1),
                f"{port.path}_bits": forward(port.layout.size),
            }
            if forward is In:
                own[f"{port.path}_ready"] = Out(1)
        members = {f"pe{pe}_{name}": member for pe in range(pes) for name, member in own.items()}
        super().__init__({**members, "working": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        working = 0
        for pe, chip in enumerate(self._chips):
            one_clock = DomainRenamer(dict.fromkeys(chip.domains, "sync"))
            m.submodules[f"pe{pe}"] = one_clock(replica(platform, "chip", chip, chip.domains))
            m.d.comb += chip.pe.eq(pe)
            self._export(m, f"pe{pe}_", chip)
            for domain in chip.domains:
                working |= getattr(chip, f"{domain}_busy")
        topology, planes = self._topology, {}
        for name in PLANES:
            planes[name] = Crossbar(topology.chip.transport, topology.switch_ports)
            m.submodules[name] = replica(platform, "crossbar", planes[name])
            working |= planes[name].busy
        for pe, chip in enumerate(self._chips):
            for cable in topology.cables:
                switch_end = getattr(planes[cable.plane], cable.switch_port)[pe]
                connect(m, getattr(chip, cable.pe_port)[0], switch_end)
            for plane, link in product(PLANES, topology.direct_links):
                if pe ^ link < topology.pes:
                    far_end = getattr(self._chips[pe ^ link], f"{plane}_rx")[link]
                    connect(m, getattr(chip, f"{plane}_tx")[link], far_end)
        m.d.comb += self.working.eq(working)
        return m

    def _export(self, m: Module, prefix: str, chip: Chip) -> None:
        for name in self.memory_ports:
            connect(m, flipped(getattr(self, prefix + name)), getattr(chip, name))
        for port in ports_of(self._topology.chip):
            inner, stem = getattr(chip, port.path), prefix + port.path
            valid, bits = getattr(self, f"{stem}_valid"), getattr(self, f"{stem}_bits")
            if port.kind is PortKind.COMMAND:
                m.d.comb += [inner.valid.eq(valid), Value.cast(inner.payload).eq(bits)]
                m.d.comb += getattr(self, f"{stem}_ready").eq(inner.ready)
            else:
                m.d.comb += [valid.eq(inner.valid), bits.eq(inner.payload)]
