"""The cores' way to global memory: loads, stores and atomics, on any PE."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.port import members
from ..formats.transfer import ADDRESS_BITS, PE_BITS, Space, Status
from ..formats.transport import ACCESS, BRIDGE_PORTS, HEAP_WINDOW
from ..lib.fields import assign, moves
from ..lib.interfaces import TransferPort
from ..lib.queue import Queue, Stage
from .rules import bridge_rules
from .streams import any_valid

__all__ = ["Bridge"]

_Placed = data.StructLayout({"access": ACCESS.layout, "offset": ADDRESS_BITS, "below": 1})
_Routed = data.StructLayout({"access": ACCESS.layout, "peer": PE_BITS, "absent": 1})


class Bridge(wiring.Component):
    """Makes each access of a core a transfer to the PE that owns its address.

    It keeps no state for an access, so as many can be in flight as there are ids.

    Latency: 2 cycles to the transfer, and 1 from its completion to the reply.

    Ports:
        pe: The number of this PE.
        window: Says which PE owns which addresses.
        access, reply: A load, a store or an atomic, and its end.
        issued, done: Traces of the same.
        transfers: To the transport.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig) -> None:
        del config  # Nothing here depends on the width of the data path.
        super().__init__(
            {
                "pe": In(PE_BITS),
                "transfers": Out(TransferPort()),
                **members(BRIDGE_PORTS),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.placed = placed = Stage(_Placed)
        m.submodules.routed = routed = Queue(_Routed, 2)
        window = Signal(HEAP_WINDOW.layout)
        with m.If(self.window.valid):
            m.d.sync += window.eq(self.window.payload)

        offset = self.access.payload.address - window.base
        stride = Signal(ADDRESS_BITS)
        inside = ~placed.o.payload.below & (stride[PE_BITS:] == 0) & (window.pes != 0)
        m.d.comb += [
            self.window.ready.eq(1),
            placed.i.valid.eq(self.access.valid),
            self.access.ready.eq(placed.i.ready),
            *assign(placed.i.payload, access=self.access.payload, offset=offset, below=offset[-1]),
            stride.eq(placed.o.payload.offset >> window.stride_log2),
            routed.i.valid.eq(placed.o.valid),
            placed.o.ready.eq(routed.i.ready),
            *assign(
                routed.i.payload,
                access=placed.o.payload.access,
                peer=Mux(inside, stride, self.pe),
                absent=inside & (stride[:PE_BITS] >= window.pes),
            ),
        ]
        self._issue(m, routed.o)
        self._reply(m, routed.o)
        inputs = any_valid(self.window, self.access, self.transfers.completion)
        m.d.comb += self.busy.eq(inputs | any_valid(placed.o, routed.o, self.issued, self.reply))
        bridge_rules(m, self.access, self.reply)
        return m

    def _issue(self, m: Module, routed: stream.Interface) -> None:
        access, peer, absent = routed.payload.access, routed.payload.peer, routed.payload.absent
        request = self.transfers.request
        transfer = request.payload
        m.d.comb += [
            request.valid.eq(routed.valid & ~absent),
            routed.ready.eq(Mux(absent, ~self.transfers.completion.valid, request.ready)),
            *assign(transfer, operation=access.kind, peer=peer),
            *(
                transfer[name].eq(access[name])
                for name in ("id", "length", "reduce", "immediate", "compare", "flow")
            ),
            transfer.local.space.eq(Mux(access.inline, Space.IMMEDIATE, Space.MEMORY)),
            transfer.local.address.eq(Mux(access.inline, 0, access.core_address)),
            transfer.remote.address.eq(access.address),
        ]
        m.d.sync += self.issued.valid.eq(moves(routed))
        with m.If(moves(routed)):
            record = self.issued.payload
            m.d.sync += [
                record[name].eq(peer if name == "peer" else access[name])
                for name in record.shape().members
            ]

    def _reply(self, m: Module, routed: stream.Interface) -> None:
        completion, reply = self.transfers.completion, self.reply.payload
        refused = moves(routed) & routed.payload.absent
        m.d.sync += self.reply.valid.eq(completion.valid | refused)
        with m.If(completion.valid):
            m.d.sync += reply.eq(completion.payload)
        with m.Elif(refused):
            m.d.sync += assign(
                reply, id=routed.payload.access.id, status=Status.REMOTE_UNMAPPED, value=0
            )
        m.d.comb += [
            completion.ready.eq(1),
            self.done.valid.eq(self.reply.valid),
            *assign(self.done.payload, id=reply.id, status=reply.status),
        ]
