"""Turns the clients' transfers into request packets, and their results into completions."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import Header, PacketKind
from ..formats.transfer import Operation, ReduceOp, Status
from ..lib.arbiter import Merge
from ..lib.fields import assign, fields_of, moves
from ..lib.interfaces import TransferPort
from ..lib.queue import Queue
from . import layouts
from .guard import AccessCheck, Regions
from .routes import Routes
from .splitter import Splitter
from .streams import steer
from .tracker import Tracker

__all__ = ["Requester"]

_Request = data.StructLayout({"header": Header, "immediate": 64, "unsupported": 1})


def _has_payload(kind: Value) -> Value:
    return kind.matches(PacketKind.WRITE, PacketKind.COMPARE_SWAP)


class Requester(wiring.Component):
    """Turns the clients' transfers into packets, and the packets' results into completions.

    A packet that is refused here is not sent.

    Latency: 4 cycles from a transfer to its first packet, at a packet in every other cycle.

    Ports:
        routes: The number of this PE, its links and their allowances.
        regions: The table that local addresses are checked against.
        clients: Transfers in, and completions out.
        parcels, bare: Packets with a payload to read, and packets that are only a header.
        landings: Where the data of a READ is to go.
        acks, landed: A packet's result: from an ACK, or from the write of its data.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, clients: int, dies: int) -> None:
        self._config, self._dies = config, dies
        super().__init__(
            {
                "routes": In(Routes(config)),
                "regions": In(Regions(config)),
                "clients": In(TransferPort()).array(clients),
                "parcels": Out(stream.Signature(layouts.Parcel)),
                "bare": Out(stream.Signature(Header)),
                "landings": Out(stream.Signature(layouts.Landing, always_ready=True)),
                "acks": In(stream.Signature(layouts.Result)),
                "landed": In(stream.Signature(layouts.Result)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        m.submodules.tracker = tracker = Tracker(config, len(self.clients))
        m.submodules.results = results = Merge(layouts.Result, 3)
        m.submodules.refusals = refusals = Queue(layouts.Result, 2)
        m.submodules.check = check = AccessCheck(
            config,
            _Request,
            prompt=("header.kind", "unsupported"),
            dies=self._dies,
            denied=Status.LOCAL_DENIED,
        )
        wiring.connect(m, wiring.flipped(self.regions), check.regions)
        wiring.connect(m, wiring.flipped(self.acks), results.i[0])
        wiring.connect(m, wiring.flipped(self.landed), results.i[1])
        wiring.connect(m, refusals.o, results.i[2])
        wiring.connect(m, results.o, tracker.results)

        m.submodules.splitter = splitter = Splitter(config, len(self.clients))
        wiring.connect(m, wiring.flipped(self.routes), splitter.routes)
        wiring.connect(m, tracker.ended, splitter.ended)
        for client, port in enumerate(self.clients):
            wiring.connect(m, wiring.flipped(port.request), splitter.transfers[client])
            wiring.connect(m, tracker.completions[client], wiring.flipped(port.completion))

        piece = splitter.piece
        m.d.comb += [
            splitter.take.eq(splitter.valid & tracker.issues.ready & check.i.ready),
            tracker.issues.valid.eq(splitter.take),
            check.i.valid.eq(splitter.valid & tracker.issues.ready),
            *assign(
                tracker.issues.payload, **fields_of(piece, "row", "load", "index", "first", "last")
            ),
            tracker.asking.eq(splitter.asking),
            tracker.asked.eq(splitter.asked),
            splitter.has_failed.eq(tracker.has_failed),
            self.busy.eq(splitter.busy | tracker.busy | check.busy),
        ]
        self._describe(m, piece, tracker.tag, check.i.payload)
        self._dispatch(m, check.o, refusals.i)
        return m

    def _describe(self, m: Module, piece: data.View, tag: Value, access: data.View) -> None:
        transfer, header = piece.transfer, access.cargo.header
        m.d.comb += [
            *assign(
                access,
                endpoint=transfer.local,
                length=piece.length,
                atomic=(transfer.operation == Operation.READ)
                & (transfer.reduce.op != ReduceOp.NONE),
            ),
            *assign(access.cargo, immediate=transfer.immediate, unsupported=piece.unsupported),
            *assign(
                header,
                destination=transfer.peer,
                source=self.routes.pe,
                kind=transfer.operation,
                tag=tag,
                length=piece.length,
            ),
        ]
        with m.If(transfer.operation == Operation.REGISTER):
            m.d.comb += assign(header.body.register, write=transfer.register, id=transfer.id)
        with m.Else():
            m.d.comb += assign(
                header.body.access,
                target=transfer.remote,
                reduce=transfer.reduce,
                compare=transfer.compare,
            )

    def _dispatch(self, m: Module, checked: stream.Interface, refusals: stream.Interface) -> None:
        extent, request = checked.payload.extent, checked.payload.cargo
        header = request.header
        status = Signal(Status)
        with m.If(request.unsupported):
            m.d.comb += status.eq(Status.UNSUPPORTED)
        with m.Elif(header.kind != PacketKind.REGISTER):
            m.d.comb += status.eq(checked.payload.status)

        allowed, with_payload = status == Status.OK, _has_payload(header.kind)
        steer(
            m,
            checked,
            (allowed & with_payload, self.parcels),
            (allowed & ~with_payload, self.bare),
            (~allowed, refusals),
        )
        m.d.comb += [
            *assign(
                self.parcels.payload, header=header, payload=extent, immediate=request.immediate
            ),
            self.bare.payload.eq(header),
            *assign(refusals.payload, tag=header.tag, status=status),
            self.landings.valid.eq(moves(self.bare)),
            *assign(
                self.landings.payload,
                tag=header.tag,
                extent=extent,
                reduce=header.body.access.reduce,
            ),
        ]
