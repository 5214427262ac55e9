"""Turns the clients' transfers into request packets, and their results into completions."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import Header, PacketKind
from ..formats.transfer import PE_BITS, Operation, ReduceOp, Status
from ..lib.arbiter import Merge, RoundRobin
from ..lib.fields import assign, moves
from ..lib.interfaces import TransferPort
from ..lib.queue import Queue
from . import layouts
from .guard import AccessCheck, Regions
from .splitter import Piece, Splitter
from .streams import steer
from .tracker import Tracker

__all__ = ["Requester"]

_Request = data.StructLayout({"header": Header, "immediate": 64, "unsupported": 1})


def _has_payload(kind: Value) -> Value:
    return kind.matches(PacketKind.WRITE, PacketKind.COMPARE_SWAP)


class Requester(wiring.Component):
    """Turns the clients' transfers into packets, and the packets' results into completions.

    Clients take turns packet by packet. One is chosen only if the plane has room for its kind of
    packet, so a queue of writes does not hold up a read. A packet that is refused here is not sent.

    Latency: 4 cycles from a transfer to its first packet, at a packet a cycle.

    Ports:
        pe: The number of this PE.
        regions: The table that local addresses are checked against.
        clients: Transfers in, and completions out.
        parcels, bare: Packets with a payload to read, and packets that are only a header.
        parcel_room, bare_room: The plane has room for one of that kind.
        landings: Where the data of a READ is to go.
        acks, landed: A packet's result: from an ACK, or from the write of its data.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, clients: int, window: bool) -> None:
        self._config, self._has_window = config, window
        super().__init__(
            {
                "pe": In(PE_BITS),
                "regions": In(Regions(config)),
                "clients": In(TransferPort()).array(clients),
                "parcels": Out(stream.Signature(layouts.Parcel)),
                "parcel_room": In(1),
                "bare": Out(stream.Signature(Header)),
                "bare_room": In(1),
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
            config, _Request, window=self._has_window, denied=Status.LOCAL_DENIED
        )
        wiring.connect(m, wiring.flipped(self.regions), check.regions)
        wiring.connect(m, wiring.flipped(self.acks), results.i[0])
        wiring.connect(m, wiring.flipped(self.landed), results.i[1])
        wiring.connect(m, refusals.o, results.i[2])
        wiring.connect(m, results.o, tracker.results)

        splitters = [Splitter(config, client) for client in range(len(self.clients))]
        for client, (port, splitter) in enumerate(zip(self.clients, splitters, strict=True)):
            m.submodules[f"splitter{client}"] = splitter
            wiring.connect(m, wiring.flipped(port.request), splitter.transfers)
            wiring.connect(m, tracker.completions[client], wiring.flipped(port.completion))
            wiring.connect(m, tracker.retired, splitter.retired)
            m.d.comb += splitter.tag.eq(tracker.tag)

        issue, client, piece = self._choose(m, splitters, tracker.issues.ready & check.i.ready)
        transfer = piece.transfer
        m.d.comb += [tracker.issues.valid.eq(issue), check.i.valid.eq(issue)]
        m.d.comb += assign(
            tracker.issues.payload,
            client=client,
            id=transfer.id,
            leader=Mux(piece.first, tracker.tag, piece.leader),
            index=piece.index,
            last=piece.last,
            read=Mux(transfer.operation == Operation.READ, piece.length, 0),
        )
        self._describe(m, piece, tracker.tag, check.i.payload)
        self._dispatch(m, check.o, refusals.i)

        offered = Cat(port.request.valid for port in self.clients).any()
        m.d.comb += self.busy.eq(offered | tracker.busy | check.busy)
        return m

    def _choose(
        self, m: Module, splitters: list[Splitter], may_issue: Value
    ) -> tuple[Value, Value, data.View]:
        """Each kind of packet has its own round, or the more frequent kind would reset the turn."""
        m.submodules.parcel_turn = parcel_turn = RoundRobin(len(splitters))
        m.submodules.bare_turn = bare_turn = RoundRobin(len(splitters))
        offering = Cat(splitter.valid for splitter in splitters)
        with_payload = Cat(_has_payload(each.piece.transfer.operation) for each in splitters)
        issue = Signal()
        parcel_goes = Signal()
        parcel_went = Signal()
        client = Signal(range(len(splitters)))
        piece = Signal(Piece)
        m.d.comb += [
            parcel_turn.requests.eq(Mux(self.parcel_room, offering & with_payload, 0)),
            bare_turn.requests.eq(Mux(self.bare_room, offering & ~with_payload, 0)),
            issue.eq(may_issue & (parcel_turn.valid | bare_turn.valid)),
            parcel_goes.eq(parcel_turn.valid & ~(parcel_went & bare_turn.valid)),
            parcel_turn.take.eq(issue & parcel_goes),
            bare_turn.take.eq(issue & ~parcel_goes),
            client.eq(Mux(parcel_goes, parcel_turn.grant, bare_turn.grant)),
        ]
        with m.If(issue):
            m.d.sync += parcel_went.eq(parcel_goes)
        with m.Switch(client):
            for index, splitter in enumerate(splitters):
                with m.Case(index):
                    m.d.comb += [piece.eq(splitter.piece), splitter.take.eq(issue)]
        return issue, client, piece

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
                source=self.pe,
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
