"""Several PEs and their switch, on one clock."""

from typing import Any

from amaranth import DomainRenamer, Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from .chip import Chip
from .config import ChipConfig
from .formats.chip import ports_of
from .formats.port import PortKind
from .lib import axi
from .lib.replica import replica
from .transport import Crossbar

__all__ = ["System"]


class System(wiring.Component):
    """The whole design as one block, with no gated clock. Port names start with ``pe<n>_``.

    Memory ports stay as they are. Each software port becomes ``_valid``, ``_bits`` and, for a
    command, ``_ready``. ``working`` is high while any unit is busy.
    """

    def __init__(self, config: ChipConfig, pes: int) -> None:
        self._config = config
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
        for plane in ("request", "response"):
            crossbar = Crossbar(self._config.transport, len(self._chips))
            m.submodules[plane] = replica(platform, "crossbar", crossbar)
            working |= crossbar.busy
            for chip, rx, tx in zip(self._chips, crossbar.rx, crossbar.tx, strict=True):
                connect(m, getattr(chip, f"{plane}_tx"), rx)
                connect(m, tx, getattr(chip, f"{plane}_rx"))
        m.d.comb += self.working.eq(working)
        return m

    def _export(self, m: Module, prefix: str, chip: Chip) -> None:
        for name in self.memory_ports:
            connect(m, flipped(getattr(self, prefix + name)), getattr(chip, name))
        for port in ports_of(self._config):
            inner, stem = getattr(chip, port.path), prefix + port.path
            valid, bits = getattr(self, f"{stem}_valid"), getattr(self, f"{stem}_bits")
            if port.kind is PortKind.COMMAND:
                m.d.comb += [inner.valid.eq(valid), Value.cast(inner.payload).eq(bits)]
                m.d.comb += getattr(self, f"{stem}_ready").eq(inner.ready)
            else:
                m.d.comb += [valid.eq(inner.valid), bits.eq(inner.payload)]
