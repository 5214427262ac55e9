"""Checks the requests that reach this PE, has them carried out, and answers them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..config import TransportConfig
from ..formats.packet import TAG_BITS, Header, PacketKind
from ..formats.transfer import PE_BITS, ReduceOp, RemoteRegisterWrite, Status
from ..lib.arbiter import Merge
from ..lib.fields import assign, fields_of, moves
from ..lib.queue import Queue
from . import layouts
from .guard import AccessCheck, Regions
from .streams import any_valid, header_of, steer

__all__ = ["Responder"]


class Responder(wiring.Component):
    """Checks the requests that reach this PE, has them carried out, and answers them.

    A write starts only with room for its ACK, so ``written`` never stalls. A request that the
    switch sent back, because its destination has no port, is refused here.

    Latency: 3 cycles for the check, at a flit a cycle.

    Ports:
        pe: The number of this PE.
        regions: The table that requests are checked against.
        requests: The flits from the request plane.
        writes, written: Payloads to the writer, and the end of each.
        register_writes: To the CCU of each die.
        parcels, bare: The answers: DATA packets, whose payload has still to be read, and ACKs.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: TransportConfig, *, dies: int) -> None:
        self._config, self._dies = config, dies
        registers = {"register_writes": Out(stream.Signature(RemoteRegisterWrite)).array(dies)}
        super().__init__(
            {
                "pe": In(PE_BITS),
                "regions": In(Regions(config)),
                "requests": In(stream.Signature(layouts.received_flit(config))),
                "writes": Out(stream.Signature(layouts.write_beat(config))),
                "written": In(stream.Signature(layouts.Written)),
                "parcels": Out(stream.Signature(layouts.Parcel)),
                "bare": Out(stream.Signature(Header)),
                **(registers if dies else {}),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        checked, checking = self._check(m)
        m.submodules.write_acks = write_acks = Queue(layouts.Written, config.queue_depth)
        m.submodules.acks = acks = Merge(layouts.Written, 3 if self._dies else 2)
        m.submodules.refused = refused = Queue(layouts.Written, 2)
        refusals = refused.i
        wiring.connect(m, wiring.flipped(self.written), write_acks.i)
        wiring.connect(m, write_acks.o, acks.i[0])
        wiring.connect(m, refused.o, acks.i[1])

        extent, received = checked.payload.extent, checked.payload.cargo
        header = header_of(received.flit)
        status = Signal(Status)
        with m.If(received.is_stray):
            m.d.comb += status.eq(Status.REMOTE_UNMAPPED)
        with m.Elif(received.kind == PacketKind.REGISTER):
            m.d.comb += status.eq(Mux(received.has_die, Status.OK, Status.UNSUPPORTED))
        with m.Else():
            m.d.comb += status.eq(checked.payload.status)

        is_bare, allowed = received.is_header & received.flit.last, status == Status.OK
        routes = [
            (~received.is_header, self.writes),
            (is_bare & ~allowed, refusals),
            (is_bare & allowed & (received.kind == PacketKind.READ), self.parcels),
        ]
        busy = checking | any_valid(self.written, acks.o)
        if self._dies:
            registers, writing_registers = self._write_registers(m, header, acks.i[2])
            routes.append((is_bare & allowed & (received.kind == PacketKind.REGISTER), registers))
            busy |= writing_registers
        steer(m, checked, *routes)

        access = header.body.access
        job = Signal(layouts.WriteJob)
        unacked = Signal(range(config.queue_depth + 1))
        admit = Signal()
        m.d.comb += admit.eq(checked.valid & received.is_header & ~is_bare & ~unacked[-1])
        m.d.sync += unacked.eq(unacked + admit - moves(write_acks.o))
        with m.If(admit):
            m.d.comb += checked.ready.eq(1)
            m.d.sync += assign(job.ticket, is_request=1, source=header.source, tag=header.tag)
            m.d.sync += assign(
                job,
                extent=extent,
                reduce=access.reduce,
                swap=header.kind == PacketKind.COMPARE_SWAP,
                compare=access.compare,
                status=status,
            )

        data_header, ack = self.parcels.payload.header, acks.o.payload
        m.d.comb += [
            *assign(self.writes.payload, flit=received.flit, job=job),
            refusals.payload.status.eq(status),
            *assign(refusals.payload.ticket, source=header.source, tag=header.tag),
            self.parcels.payload.payload.eq(extent),
            *self._answer(data_header, PacketKind.DATA, header),
            data_header.length.eq(header.length),
            self.bare.valid.eq(acks.o.valid),
            acks.o.ready.eq(self.bare.ready),
            *self._answer(self.bare.payload, PacketKind.ACK, ack.ticket),
            *assign(self.bare.payload.body.ack, status=ack.status, value=ack.value),
            self.busy.eq(busy),
        ]
        return m

    def _answer(self, header: data.View, kind: PacketKind, request: data.View) -> list[Any]:
        return assign(
            header, destination=request.source, source=self.pe, kind=kind, tag=request.tag
        )

    def _check(self, m: Module) -> tuple[stream.Interface, Value]:
        """Every flit takes the same path. The verdict means something only beside a header."""
        steering = {"is_header": 1, "kind": PacketKind, "is_stray": 1, "has_die": 1}
        m.submodules.check = check = AccessCheck(
            self._config,
            data.StructLayout({"flit": layouts.flit(self._config), **steering}),
            prompt=("flit.last", *steering),
            dies=self._dies,
            denied=Status.REMOTE_DENIED,
        )
        wiring.connect(m, wiring.flipped(self.regions), check.regions)
        received = self.requests.payload
        header = header_of(received.flit)
        access = header.body.access
        reduces = (header.kind == PacketKind.WRITE) & (access.reduce.op != ReduceOp.NONE)
        m.d.comb += [check.i.valid.eq(self.requests.valid), self.requests.ready.eq(check.i.ready)]
        m.d.comb += assign(
            check.i.payload,
            endpoint=Mux(received.is_header, access.target, 0),  # Payload leaves the table at rest.
            length=Mux(received.is_header, header.length, 0),
            atomic=reduces | (header.kind == PacketKind.COMPARE_SWAP),
        )
        m.d.comb += assign(
            check.i.payload.cargo,
            **fields_of(received, "flit", "is_header"),
            kind=header.kind,
            is_stray=header.destination != self.pe,
            has_die=header.body.register.write.die < self._dies,
        )
        return check.o, check.busy

    def _write_registers(
        self, m: Module, header: data.View, acks: stream.Interface
    ) -> tuple[stream.Interface, Value]:
        m.submodules.registers = registers = Queue(
            data.StructLayout({"write": RemoteRegisterWrite, "tag": TAG_BITS}), 2
        )
        m.submodules.register_acks = accepted = Queue(layouts.Written, 2)
        wiring.connect(m, accepted.o, acks)
        body, head = header.body.register, registers.o.payload
        for die, port in enumerate(self.register_writes):
            is_next = registers.o.valid & (head.write.write.die == die)
            m.d.comb += [port.valid.eq(is_next & accepted.i.ready), port.payload.eq(head.write)]
        m.d.comb += [
            registers.i.payload.tag.eq(header.tag),
            *assign(registers.i.payload.write, write=body.write, source=header.source, id=body.id),
            registers.o.ready.eq(Cat(map(moves, self.register_writes)).any()),
            accepted.i.valid.eq(registers.o.ready),
            *assign(accepted.i.payload.ticket, source=head.write.source, tag=head.tag),
        ]
        return registers.i, registers.o.valid
