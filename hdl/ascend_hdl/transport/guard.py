"""The table of tokens and bounds, and the check of an access against it."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.transfer import ADDRESS_BITS, DIE_ADDRESS_BIT, Endpoint, Guard, Space, Status, Token
from ..formats.transport import REGION
from ..lib.fields import assign
from ..lib.interfaces import BEAT_INDEX_BITS
from ..lib.queue import Queue, Stage
from . import layouts
from .streams import any_valid

__all__ = ["AccessCheck", "RegionTable", "Regions"]


_KEYLESS = (Guard.NONE, Guard.BOUNDS)
"""Any other guard needs the token, so the spare code is the strictest."""


class Regions(wiring.Signature):
    """The table's side of its entries."""

    def __init__(self, config: TransportConfig) -> None:
        count = config.regions
        super().__init__(
            {
                "valid": Out(count),
                "is_xn": Out(count),
                "die": Out(count),
                "base": Out(ADDRESS_BITS).array(count),
                "limit": Out(ADDRESS_BITS + 1).array(count),
                "token": Out(Token.size).array(count),
            }
        )


class RegionTable(wiring.Component):
    """Holds the regions of memory that transfers may reach, each with its token.

    Latency: 1 cycle.

    Ports:
        write: Replaces one entry.
        regions: Every entry, at once.
    """

    def __init__(self, config: TransportConfig) -> None:
        super().__init__({"write": REGION.member, "regions": Out(Regions(config))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        entry, regions = self.write.payload, self.regions
        chosen = Signal.like(regions.valid, name="chosen")
        m.d.comb += [self.write.ready.eq(1), chosen.eq(self.write.valid << entry.index)]
        for bits, value in (
            (regions.valid, entry.valid),
            (regions.is_xn, entry.space == Space.XN),
            (regions.die, entry.die),
        ):
            m.d.sync += bits.eq(Mux(value, bits | chosen, bits & ~chosen))
        for index in range(len(chosen)):
            with m.If(chosen[index]):
                m.d.sync += [
                    regions.base[index].eq(entry.base),
                    regions.limit[index].eq(entry.limit),
                    regions.token[index].eq(entry.token),
                ]
        return m


class AccessCheck(wiring.Component):
    """Says where an access goes, or why it may not.

    A refusal by the endpoint's guard has the status ``denied``. ``cargo`` passes through unchanged.
    The status, the space and the cargo's fields ``prompt`` come out of flip-flops.

    Latency: 3 cycles, at full rate.

    Ports:
        regions: The table to check against.
        i: The access, and any ``cargo``.
        o: The bytes that it reaches, its status, and the cargo.
        busy: High while it needs a clock edge.
    """

    def __init__(
        self,
        config: TransportConfig,
        cargo: data.Layout,
        *,
        prompt: Sequence[str],
        dies: int,
        denied: Status,
    ) -> None:
        self._prompt = ("status", "extent.space", *(f"cargo.{name}" for name in prompt))
        self._config, self._dies, self._denied = config, dies, denied
        length = range(config.packet_bytes + 1)
        # The widest field is first, so that a simulator copies it without a shift.
        access = {"cargo": cargo, "endpoint": Endpoint, "length": length, "atomic": 1}
        verdict = {"cargo": cargo, "extent": layouts.Extent, "status": Status}
        super().__init__(
            {
                "regions": In(Regions(config)),
                "i": In(stream.Signature(data.StructLayout(access))),
                "o": Out(stream.Signature(data.StructLayout(verdict))),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        access, count = self.i.payload.shape(), self._config.regions
        m.submodules.entered = entered = Stage(access)
        m.submodules.matched = matched = Stage(
            data.StructLayout({"access": access, "granting": count})
        )
        m.submodules.judged = judged = Queue(self.o.payload.shape(), 2, prompt=self._prompt)
        wiring.connect(m, wiring.flipped(self.i), entered.i)
        wiring.connect(m, judged.o, wiring.flipped(self.o))
        for source, sink in ((entered.o, matched.i), (matched.o, judged.i)):
            m.d.comb += [sink.valid.eq(source.valid), source.ready.eq(sink.ready)]
        m.d.comb += self.busy.eq(any_valid(self.i, entered.o, matched.o, self.o))

        new, regions = entered.o.payload, self.regions
        start = Signal(ADDRESS_BITS)
        length = Signal.like(new.length, name="length")
        token = Signal(Token.size)
        # One sum of three has a single carry chain, where a sum and a comparison have two.
        holding = Cat(
            (base <= start) & ~(limit - start - length)[-1]
            for base, limit in zip(regions.base, regions.limit, strict=True)
        )
        keyed = Cat(key == token for key in regions.token)
        opened = Mux(new.endpoint.guard.matches(*_KEYLESS), -1, keyed)
        m.d.comb += [
            start.eq(new.endpoint.address),
            length.eq(new.length),
            token.eq(new.endpoint.token),
            *assign(matched.i.payload, access=new, granting=holding & regions.valid & opened),
        ]
        self._judge(m, matched.o.payload, judged.i.payload)
        return m

    def _judge(self, m: Module, match: data.View, verdict: data.View) -> None:
        access = match.access
        endpoint, extent = access.endpoint, verdict.extent
        in_memory = endpoint.space == Space.MEMORY
        granting = match.granting
        redirecting = Signal(self._config.regions)
        m.d.comb += [
            redirecting.eq(granting & self.regions.is_xn),
            verdict.cargo.eq(access.cargo),
            *assign(extent, space=endpoint.space, address=endpoint.address, length=access.length),
        ]
        with m.If(in_memory & redirecting.any()):
            m.d.comb += extent.space.eq(Space.XN)
            if self._dies:
                bits, first = BEAT_INDEX_BITS + self._config.lane_bits, redirecting & -redirecting
                bases = (Mux(first[n], base[:bits], 0) for n, base in enumerate(self.regions.base))
                m.d.comb += extent.address.eq((endpoint.address - reduce(or_, bases))[:bits])
                m.d.comb += extent.address[DIE_ADDRESS_BIT].eq((first & self.regions.die).any())

        in_window = extent.space.matches(Space.BUFFER, Space.XN)
        with m.If(in_memory & (endpoint.guard != Guard.NONE) & ~granting.any()):
            m.d.comb += verdict.status.eq(self._denied)
        with m.Elif(access.atomic & (extent.space != Space.MEMORY)):
            m.d.comb += verdict.status.eq(Status.UNSUPPORTED)
        with m.Elif(in_window & (extent.address[DIE_ADDRESS_BIT] >= self._dies)):
            m.d.comb += verdict.status.eq(Status.UNSUPPORTED)
