"""Cuts the clients' transfers into packets, and decides whose packet goes next."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import LENGTH_BITS, TAG_BITS
from ..formats.transfer import TRANSFER_ID_BITS, DataType, Operation, ReduceOp, Space, Transfer
from ..lib.arbiter import Intake
from ..lib.fields import assign, fields_of
from ..lib.ram import Ram
from .flows import Flows
from .paths import Paths, load
from .reduce.lane import ELEMENT_BYTES
from .routes import Routes, path_count, path_of, route_to
from .rules import splitter_rules

__all__ = ["Splitter", "piece"]

_KEPT = ("operation", "peer", "local", "remote", "length", "reduce", "flow")
"""The other fields matter only to short transfers, which never wait."""
_NOTED = ("path", "index", "started", "fits")
"""What the splitter has worked out about a transfer, and keeps beside it."""


def piece(config: TransportConfig, clients: int) -> data.StructLayout:
    return data.StructLayout(
        {
            "transfer": Transfer,  # What is left of it, this packet included.
            "row": range(clients << TRANSFER_ID_BITS),  # Its id, and above that its client.
            "length": LENGTH_BITS,
            "load": load(config),
            "index": TAG_BITS,  # Of the packet in its transfer. It wraps.
            "first": 1,
            "last": 1,
            "unsupported": 1,
        }
    )


class Splitter(wiring.Component):
    """Cuts transfers into pieces, each of which becomes a packet.

    It has a row of RAM for every id of every client, so no transfer waits at a client's port for
    another to end. A short one, of at most a beat, goes at once. A longer one waits behind those
    of its flow, and then takes turns in its path, a packet at a time. Once a packet has failed,
    the next piece of its transfer is the last.

    Latency: 1 cycle, and 1 more if the last transfer was another client's. It takes a transfer in
    every other cycle, but pauses for a cycle after one that waits, or that has waited.

    Ports:
        routes: The links and their allowances.
        transfers: From the clients.
        valid, piece, take: The piece on offer, and that it is issued.
        ended: A packet has ended.
        asking, asked, has_failed: Asks whether a packet of this row's transfer has failed. The
            answer comes in the next cycle, and holds.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, clients: int) -> None:
        self._config, self._rows = config, clients << TRANSFER_ID_BITS
        super().__init__(
            {
                "routes": In(Routes(config)),
                "transfers": In(stream.Signature(Transfer)).array(clients),
                "piece": Out(piece(config, clients)),
                "valid": Out(1),
                "take": In(1),
                "ended": In(stream.Signature(load(config), always_ready=True)),
                "asking": Out(1),
                "asked": Out(range(self._rows)),
                "has_failed": In(1),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, piece, size = self._config, self.piece, self._config.packet_bytes
        m.submodules.paths = paths = Paths(config, self._rows)
        m.submodules.flows = flows = Flows(config, len(self.transfers))
        m.submodules.waiting = waiting = Ram(width=self._waiting_layout().size, depth=self._rows)
        wiring.connect(m, wiring.flipped(self.routes), paths.routes)
        wiring.connect(m, wiring.flipped(self.ended), paths.ended)
        m.d.comb += [
            waiting.read[0].enable.eq(paths.calling),
            waiting.read[0].address.eq(paths.row),
            self.asking.eq(paths.calling),
            self.asked.eq(paths.row),
        ]

        # One transfer is in hand at a time, so each sees all that the one before it has changed.
        sources = [*self.transfers, paths.called]
        m.submodules.intake = intake = Intake(len(sources))
        in_hand, done = intake.holds, intake.done
        work = Signal(self._work_layout(), reset_less=True)
        stays = Signal()
        was_cut = Signal()
        new = self._offered(m, intake.chosen, paths.called, waiting.read[0].data)
        m.d.comb += [
            intake.valid.eq(Cat(port.valid for port in sources)),
            Cat(port.ready for port in sources).eq(intake.ready),
            intake.closed.eq(flows.busy | stays | flows.leaves),
            flows.look.eq(intake.takes),
            *assign(flows.sought, row=new.row, flow=new.rest.flow),
        ]
        with m.If(intake.takes):
            m.d.sync += work.eq(new)

        rest, is_behind = work.rest, ~work.was_called & flows.is_taken
        may_start = ~is_behind & paths.clear.bit_select(work.path, 1)
        m.d.comb += [
            self.valid.eq(in_hand & (work.is_short | work.was_called | may_start)),
            done.eq(self.take | (in_hand & ~self.valid)),
            *assign(
                piece,
                transfer=rest,
                length=Mux(work.fits, rest.length, size),
                first=~work.started,
                last=work.fits | work.is_short | work.has_failed,
                **fields_of(work, "row", "index", "unsupported"),
            ),
            piece.load.path.eq(work.path),
            piece.load.beats.eq(Mux(work.is_short, 0, piece.length[config.lane_bits :])),
            paths.sent.valid.eq(self.take),
            paths.sent.payload.eq(piece.load),
        ]

        # The tables change in the next cycle, while the intake is closed, since ``take`` is late.
        goes_on, ends_turn = done & ~(self.valid & piece.last), work.was_called & piece.last
        m.d.sync += [
            stays.eq(goes_on),
            flows.enters.eq(goes_on & ~work.was_called),
            flows.leaves.eq(self.take & ends_turn),
            paths.joins.valid.eq((goes_on & ~is_behind) | (self.take & ends_turn & flows.has_next)),
        ]
        with m.If(in_hand):
            m.d.sync += [
                was_cut.eq(self.valid),
                paths.joins.payload.eq(Mux(ends_turn, flows.next_row, work.row)),
                paths.path.eq(Mux(ends_turn, flows.next_path, work.path)),
            ]
        m.d.comb += [
            waiting.write.lanes.eq(stays),
            waiting.write.address.eq(work.row),
            waiting.write.data.eq(self._what_is_left(m, work, was_cut)),
            flows.path.eq(work.path),
            self.busy.eq(intake.valid.any() | in_hand | intake.closed | paths.busy),
        ]
        splitter_rules(m, config, self, self._rows)
        return m

    def _work_layout(self) -> data.StructLayout:
        flags = ("started", "was_called", "has_failed", "fits", "is_short", "unsupported")
        return data.StructLayout(
            {
                "rest": Transfer,
                "row": range(self._rows),
                "path": range(path_count(self._config)),
                "index": TAG_BITS,
                **dict.fromkeys(flags, 1),
            }
        )

    def _waiting_layout(self) -> data.StructLayout:
        work = self._work_layout()
        kept = {name: Transfer[name].shape for name in _KEPT}
        return data.StructLayout(kept | {name: work[name].shape for name in _NOTED})

    def _offered(self, m: Module, chosen: Value, called: stream.Interface, stored: Value) -> Any:
        """The chosen client's transfer, or else what is left of the one that is called up."""
        config = self._config
        new = Signal(self._work_layout())
        transfer = Signal(Transfer)
        old = self._waiting_layout()(stored)
        with m.Switch(chosen):
            for client, port in enumerate(self.transfers):
                with m.Case(client) if client < len(self.transfers) - 1 else m.Default():
                    m.d.comb += transfer.eq(port.payload)
        way = route_to(m, config, self.routes, transfer.peer)
        unsupported = Signal()
        m.d.comb += unsupported.eq(_is_unsupported(m, transfer))
        with m.If(chosen == len(self.transfers)):
            m.d.comb += [
                *assign(new.rest, id=called.payload, **fields_of(old, *_KEPT)),
                *assign(new, row=called.payload, **fields_of(old, *_NOTED)),
                *assign(new, was_called=1, has_failed=old.started & self.has_failed),
            ]
        with m.Else():
            is_register = transfer.operation == Operation.REGISTER
            m.d.comb += assign(
                new,
                rest=transfer,
                row=Cat(transfer.id, chosen),
                path=path_of(way, transfer.operation == Operation.READ),
                fits=transfer.length <= config.packet_bytes,
                is_short=is_register | unsupported | (transfer.length <= config.data_bytes),
                unsupported=unsupported,
            )
        return new

    def _what_is_left(self, m: Module, work: Any, was_cut: Value) -> Any:
        left = Signal(self._waiting_layout())
        rest = work.rest
        size = self._config.packet_bytes
        m.d.comb += assign(left, **fields_of(rest, *_KEPT), **fields_of(work, *_NOTED))
        with m.If(was_cut):
            m.d.comb += [
                *assign(left, length=rest.length - size, fits=rest.length <= 2 * size),
                *assign(left, index=work.index + 1, started=1),
                left.local.address.eq(rest.local.address + size),
                left.remote.address.eq(rest.remote.address + size),
            ]
        return left


def _is_unsupported(m: Module, transfer: data.View) -> Value:
    length, reduce = transfer.length, transfer.reduce
    bad_reduce = Signal()
    bad_operands = Signal()
    with m.Switch(reduce.dtype):
        for dtype, size in ELEMENT_BYTES.items():
            with m.Case(dtype):
                bad_op = reduce.op != ReduceOp.ADD if dtype == DataType.INT64 else 0
                m.d.comb += bad_reduce.eq((length & (size - 1)).any() | bad_op)
        with m.Default():
            m.d.comb += bad_reduce.eq(1)

    with m.If(transfer.operation == Operation.COMPARE_SWAP):
        address = transfer.remote.address
        aligned = ((length == 4) & (address[:2] == 0)) | ((length == 8) & (address[:3] == 0))
        m.d.comb += bad_operands.eq(~aligned | (reduce.op != ReduceOp.NONE))
    with m.Elif(reduce.op != ReduceOp.NONE):
        m.d.comb += bad_operands.eq(bad_reduce)

    bad_immediate = (transfer.remote.space == Space.IMMEDIATE) | (
        (transfer.local.space == Space.IMMEDIATE) & (length > 8)
    )
    is_access = transfer.operation != Operation.REGISTER
    return is_access & ((length == 0) | bad_operands | bad_immediate)
