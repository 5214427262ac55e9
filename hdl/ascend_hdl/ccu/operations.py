"""Operations in flight: their ids, their queues to the three engines, and their completions."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out, connect, flipped

from ..config import CcuConfig
from ..formats.ccu import MissionStatus
from ..formats.ccu_ports import CONTEXT_BITS, MISSION_BITS, Engine
from ..formats.transfer import FLOW_BITS, PE_BITS, TRANSFER_ID_BITS, Guard, Status, Transfer
from ..lib.arbiter import Merge, lowest_set
from ..lib.fields import bundle
from ..lib.interfaces import TransferPort
from ..lib.queue import Queue, Stage
from ..lib.storage import Table
from .fold import FoldCommand, FoldDone
from .steps import Kind, Step

__all__ = ["Dispatch", "Finished", "Operations"]

_FOLDS = 4  # One runs at a time, so a few keep the engine fed.

_Flags = data.StructLayout({"cke": 10, "mask": 16})
_Done = data.StructLayout({"id": TRANSFER_ID_BITS, "status": Status})
_Record = data.StructLayout(
    {
        "context": CONTEXT_BITS,
        "mission": MISSION_BITS,
        "pc": 16,
        "bounds_only": 1,
        "done": _Flags,
        "peer": PE_BITS,
        "die": 1,
        "notify": _Flags,  # Still to be set at the peer.
    }
)

Finished = data.StructLayout(
    {"engine": Engine, "id": TRANSFER_ID_BITS, "status": MissionStatus, "record": _Record}
)

Dispatch = bundle(start=1, notify_mask=16, id=In(TRANSFER_ID_BITS))
"""``start`` hands the committing step to its engine, which must have room, as operation ``id``."""


class Operations(wiring.Component):
    """Queues operations for the three engines, and matches each completion with its operation.

    Each queue has a slot for every id, so an engine has room while it has a free id. An id is free
    again when its COMPLETE step commits. A NOTIFY step sends it out a second time.

    Latency: 1 cycle from ``dispatch`` to the engine, and 2 from a completion to ``finished``.

    Ports:
        die: The number of this CCU's die.
        step, dispatch: The committing step, and whether it starts an operation.
        room: A bit for each engine that has a free id.
        remote, local: To the transport.
        fold, folded: To and from the fold engine.
        finished: An operation has ended, with the vendor's status.
        busy: High while it needs a clock edge.
    """

    def __init__(self, config: CcuConfig) -> None:
        self._ids = dict.fromkeys(Engine, config.operations) | {Engine.FOLD: _FOLDS}
        super().__init__(
            {
                "die": In(1),
                "step": In(Step),
                "dispatch": In(Dispatch),
                "room": Out(len(Engine)),
                "finished": Out(stream.Signature(Finished)),
                "remote": Out(TransferPort()),
                "local": Out(TransferPort()),
                "fold": Out(stream.Signature(FoldCommand)),
                "folded": In(stream.Signature(FoldDone)),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step, dispatch = self.step, self.dispatch
        transfer = self._transfer(m)
        engines = {
            Engine.REMOTE: (transfer, self.remote.request, self.remote.completion),
            Engine.LOCAL: (transfer, self.local.request, self.local.completion),
            Engine.FOLD: (self._fold(m), self.fold, self.folded),
        }
        sends = dispatch.start | (step.kind == Kind.NOTIFY)
        m.submodules.merge = merge = Merge(_Done, len(Engine))
        m.d.comb += dispatch.id.eq(step.id)
        active = [merge.o.valid, self.finished.valid]
        for engine, (job, request, completion) in engines.items():
            name, ids = engine.name.lower(), self._ids[engine]
            m.submodules[f"{name}_jobs"] = jobs = Queue(job.shape(), ids, reserved=True)
            m.submodules[f"{name}_done"] = done = Queue(_Done, ids, reserved=True)
            connect(m, jobs.o, flipped(request))
            connect(m, done.o, merge.i[engine])
            m.d.comb += [
                jobs.i.valid.eq(sends & (step.engine == engine)),
                jobs.i.payload.eq(job),
                done.i.valid.eq(completion.valid),
                done.i.payload.id.eq(completion.payload.id),
                done.i.payload.status.eq(completion.payload.status),
                completion.ready.eq(1),
            ]
            self._allocate(m, engine)
            active += [request.valid, completion.valid]
        self._finish(m, merge, sends)
        m.d.comb += self.busy.eq(Cat(active).any())
        return m

    def _allocate(self, m: Module, engine: Engine) -> None:
        step, count = self.step, self._ids[engine]
        free = Signal(count, init=(1 << count) - 1, name=f"{engine.name.lower()}_free")
        lowest = lowest_set(m, free)
        m.d.comb += self.room[engine].eq(free.any())
        with m.If(step.engine == engine):
            with m.If(step.kind == Kind.COMPLETE):
                m.d.sync += free.eq(free | 1 << step.id[: len(lowest)])
            with m.Elif(step.kind != Kind.NOTIFY):
                m.d.comb += self.dispatch.id.eq(lowest)
            with m.If(self.dispatch.start):
                m.d.sync += free.eq(free & (free - 1))

    def _transfer(self, m: Module) -> Any:
        step = self.step
        transfer = Signal(Transfer)
        for ours, theirs in ((transfer.local, step.local), (transfer.remote, step.remote)):
            m.d.comb += [
                ours[name].eq(getattr(theirs, name))
                for name in ("space", "address", "guard", "token")
            ]
        m.d.comb += [
            transfer.id.eq(self.dispatch.id),
            transfer.operation.eq(step.operation),
            transfer.peer.eq(step.peer),
            transfer.length.eq(step.length),
            # A mission has a flow for each peer of its server, so it keeps all those links busy.
            transfer.flow.eq(Cat(step.peer[: FLOW_BITS - MISSION_BITS], step.mission)),
            transfer.reduce.op.eq(step.reduce_op),
            transfer.reduce.dtype.eq(step.reduce_type),
            transfer.register.file.eq(step.file),
            transfer.register.index.eq(step.index),
            transfer.register.value.eq(step.value),
            transfer.register.cke.eq(step.notify.cke),
            transfer.register.mask.eq(self.dispatch.notify_mask),
            transfer.register.die.eq(step.die),
            transfer.register.source_die.eq(self.die),
        ]
        return transfer

    def _fold(self, m: Module) -> Any:
        step = self.step
        fold = Signal(FoldCommand)
        m.d.comb += [
            fold.id.eq(self.dispatch.id),
            fold.op.eq(step.reduce_op),
            fold.data_type.eq(step.data_type),
            fold.cast.eq(step.cast),
            fold.count.eq(step.count),
            fold.length.eq(step.length),
            *(fold.buffers[index].eq(buffer) for index, buffer in enumerate(step.buffers)),
        ]
        return fold

    def _finish(self, m: Module, merge: Merge, sends: Any) -> None:
        """Remember each operation, and join that to its completion."""
        step, id_bits = self.step, (max(self._ids.values()) - 1).bit_length()
        records = Table(m, "records", len(Engine) << id_bits, _Record)
        write, read = records.write_port, records.read_port()
        m.submodules.finished = stage = Stage(Finished)
        record, finished, done = write.data, stage.i.payload, merge.o.payload
        connect(m, stage.o, flipped(self.finished))
        m.d.comb += [
            write.en.eq(sends),
            write.addr.eq(Cat(self.dispatch.id[:id_bits], step.engine)),
            record.context.eq(step.context),
            record.mission.eq(step.mission),
            record.pc.eq(step.pc),
            record.bounds_only.eq(step.local.guard == Guard.BOUNDS),
            record.done.cke.eq(step.done.cke),
            record.done.mask.eq(step.done.mask),
            record.peer.eq(step.peer),
            record.die.eq(step.die),
            record.notify.cke.eq(step.notify.cke),
            record.notify.mask.eq(Mux(step.kind == Kind.TRANSFER, step.notify.mask, 0)),
            read.addr.eq(Cat(done.id[:id_bits], merge.source)),
            stage.i.valid.eq(merge.o.valid),
            merge.o.ready.eq(stage.i.ready),
            finished.engine.eq(merge.source),
            finished.id.eq(done.id),
            finished.record.eq(read.data),
        ]

        def by_engine(at_peer: MissionStatus, here: MissionStatus) -> Any:
            return Mux(merge.source == Engine.REMOTE, at_peer, here)

        statuses = {
            Status.LOCAL_DENIED: Mux(
                read.data.bounds_only, MissionStatus.LOCAL_ACCESS, MissionStatus.LOCAL_TOKEN
            ),
            Status.LOCAL_UNMAPPED: MissionStatus.LOCAL_DECODE,
            Status.REMOTE_DENIED: by_engine(MissionStatus.REMOTE_ACCESS, MissionStatus.LOCAL_TOKEN),
            Status.REMOTE_UNMAPPED: by_engine(
                MissionStatus.REMOTE_ACCESS, MissionStatus.LOCAL_DECODE
            ),
            Status.UNSUPPORTED: by_engine(
                MissionStatus.REMOTE_UNSUPPORTED, MissionStatus.BAD_REDUCE
            ),
        }
        with m.Switch(done.status):
            for status, code in statuses.items():
                with m.Case(status):
                    m.d.comb += finished.status.eq(code)
