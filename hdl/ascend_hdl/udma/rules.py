"""The rules of the UDMA engine. The checker keeps its own accounts, from what the stages say."""

from typing import Any

from amaranth import Cat, Module, Signal, Value

from ..config import UdmaConfig
from ..formats.transfer import Status
from ..formats.udma import INDEX_BITS, Anomaly, Role
from ..formats.udma_rings import BLOCK_BYTES, Cqe, CqeStatus, Opcode, PlaceOrder
from ..lib.fields import fields_of, moves
from ..lib.rules import checker, outstanding, promise, require, stream_rules
from ..lib.storage import Table
from .records import MAX_PIECES, SLOT_BITS
from .storage import BitSet

__all__ = ["admit_rules", "engine_rules", "fetch_rules"]


def _slot_of(index: Value, depth_log2: Value) -> Value:
    return index & ((1 << depth_log2) - 1)


@checker
def fetch_rules(m: Module, request: Any, context: Any, ar: Any) -> None:
    expected = Signal.like(ar.payload.addr, name="expected")
    reads_ring = Signal()
    with m.If(request.valid):
        block = context.ring + _slot_of(request.payload.index, context.depth_log2)
        m.d.sync += [expected.eq(block * BLOCK_BYTES), reads_ring.eq(~request.payload.is_record)]
    with m.If(ar.valid & reads_ring):
        require(
            m,
            "sq-wraps",
            "a block is read from its index modulo the depth of its ring",
            ar.payload.addr == expected,
        )


@checker
def admit_rules(m: Module, starts: Value, wqes: Value, freed: Value, depth_log2: Value) -> None:
    """``wqes`` have started in the queue, and ``freed`` of them need no room in its CQ any more."""
    with m.If(starts):
        require(
            m,
            "cq-room",
            "a WQE starts only with room for its CQE",
            (wqes - freed)[:INDEX_BITS] < 1 << depth_log2,
        )


@checker
def engine_rules(m: Module, config: UdmaConfig, engine: Any, stages: Any) -> None:
    """``stages`` has each stage under its name."""
    stream_rules(m, "transfers", engine.transfers.request)
    _order(m, config, stages)
    _transfers(m, config, stages)
    _completion_queues(m, config, engine, stages)
    _progress(m, config, engine, stages)


def _order(m: Module, config: UdmaConfig, stages: Any) -> None:
    installed, opened = stages.commands.installed, stages.admit.opened
    retirements = stages.report.retirements
    setup, work, retiring = installed.payload, opened.payload.work, retirements.payload
    counts = {"index": INDEX_BITS, "ordered": SLOT_BITS + 1, "reads": SLOT_BITS + 1}
    begun = Table(m, "begun", config.queues, **counts)
    ended = Table(m, "ended", config.queues, **counts, failed=1)
    kinds = Table(m, "kinds", config.slots, ordered=1, reads=1, wants_cqe=1)

    started, retired = begun.read(work.queue), ended.read(work.queue)
    is_ordered = work.flags.place_odr != PlaceOrder.NONE
    is_read = work.opcode.matches(Opcode.READ, Opcode.CAS, Opcode.FAA)
    with m.If(opened.valid):
        kinds.write(
            opened.payload.slot, ordered=is_ordered, reads=is_read, wants_cqe=work.flags.cqe
        )
        begun.write(
            work.queue,
            index=work.index + work.blocks,
            ordered=started.ordered + is_ordered,
            reads=started.reads + is_read,
        )
        require(
            m,
            "starts-in-order",
            "a queue starts its WQEs in posting order",
            work.index == started.index,
        )
        with m.If(is_ordered & (work.flags.place_odr != PlaceOrder.RELAXED)):
            require(
                m,
                "strong-waits",
                "a strong WQE waits for its queue's earlier relaxed and strong ones",
                started.ordered == retired.ordered,
            )
        with m.If(work.flags.fence):
            require(
                m,
                "fence-waits",
                "a WQE with a fence waits for its queue's earlier reads and atomics",
                started.reads == retired.reads,
            )

    before, kind = ended.read(retiring.queue), kinds.read(retiring.slot)
    with m.If(moves(retirements)):
        ended.write(
            retiring.queue,
            index=retiring.index + retiring.blocks,
            ordered=before.ordered + kind.ordered,
            reads=before.reads + kind.reads,
            failed=retiring.status != CqeStatus.OK,
        )
        require(
            m,
            "retires-in-order",
            "a queue retires its WQEs in posting order",
            retiring.index == before.index,
        )
        require(
            m,
            "flushed-after-fault",
            "the WQEs behind a failed one are flushed, and no others",
            before.failed == (retiring.status == CqeStatus.FLUSHED),
        )
        require(
            m,
            "cqe-when-due",
            "a WQE gets a CQE if it asks for one, fails or is flushed, and otherwise none",
            retiring.has_cqe == kind.wants_cqe | (retiring.status != CqeStatus.OK),
        )
    with m.If(installed.valid):
        begun.write(setup.queue, index=setup.sq_index, ordered=0, reads=0)
        ended.write(setup.queue, index=setup.sq_index, ordered=0, reads=0, failed=0)


def _transfers(m: Module, config: UdmaConfig, stages: Any) -> None:
    """The counts of a slot run freely, and a job notes where they should be when its data is in."""
    opened, sent, completed = stages.admit.opened, stages.issue.sent, stages.complete.completed
    finished, retirements = stages.complete.finished, stages.report.retirements
    count = range(2 * MAX_PIECES)
    owners = Table(m, "owners", config.transfers, slot=range(config.slots))
    ended = Table(m, "completions", config.slots, transfers=count, faults=count)
    goals = Table(m, "goals", config.slots, transfers=count, faults=count, follow_up=1)
    done = BitSet(m, "done", config.slots)

    def has_landed(slot: Value, with_follow_up: bool) -> Value:
        goal, so_far = goals.read(slot), ended.read(slot)
        transfers = goal.transfers + goal.follow_up if with_follow_up else goal.transfers
        all_back = so_far.transfers == transfers[: len(so_far.transfers)]
        return all_back & (so_far.faults == goal.faults)

    job, at_start = opened.payload, ended.read(opened.payload.slot)
    with m.If(opened.valid):
        done.discard(job.slot)
        goals.write(
            job.slot,
            transfers=at_start.transfers + job.work.pieces,
            faults=at_start.faults,
            follow_up=job.work.follow_up.present,
        )
    data_landed = has_landed(sent.payload.slot, with_follow_up=False)
    with m.If(sent.valid):
        owners.write(sent.payload.transfer.id, slot=sent.payload.slot)
        with m.If(sent.payload.transfer.role != Role.DATA):
            require(
                m,
                "signal-after-data",
                "a signal is sent only after all the data of its WQE has landed",
                data_landed,
            )
    owner = owners.read(completed.payload.id).slot
    before = ended.read(owner)
    with m.If(completed.valid):
        failed = completed.payload.status != Status.OK
        ended.write(owner, transfers=before.transfers + 1, faults=before.faults + failed)
    all_landed = has_landed(finished.payload.slot, with_follow_up=True)
    with m.If(finished.valid):
        done.add(finished.payload.slot)
        with m.If(finished.payload.status == CqeStatus.OK):
            require(
                m,
                "success-means-visible",
                "a WQE succeeds only after every one of its transfers has",
                all_landed,
            )
    with m.If(retirements.valid):
        require(
            m,
            "retires-when-finished",
            "a WQE retires only after it has finished",
            done.has(retirements.payload.slot),
        )
    done.finish()


def _completion_queues(m: Module, config: UdmaConfig, engine: Any, stages: Any) -> None:
    installed, retired, memory = stages.commands.installed, engine.retired, engine.memory_write
    setup, queue = installed.payload, retired.payload.queue
    place = ("cq_address", "cq_depth_log2")
    shapes = {name: setup.shape().members[name] for name in place}
    rings = Table(m, "rings", config.queues, **shapes)
    written = Table(m, "written", config.queues, cqes=INDEX_BITS)
    ring, cqes = rings.read(queue), written.read(queue).cqes
    cqe, retirements = Cqe(memory.w.payload.data[: Cqe.size]), stages.report.retirements
    last_block = Signal(INDEX_BITS)
    with m.If(moves(retirements)):
        m.d.sync += last_block.eq(retirements.payload.index + retirements.payload.blocks - 1)
    with m.If(retired.valid & retired.payload.has_cqe):
        written.write(queue, cqes=cqes + 1)
        block = ring.cq_address // BLOCK_BYTES + _slot_of(cqes, ring.cq_depth_log2)
        require(
            m,
            "cq-wraps",
            "CQEs fill their ring in turn, with an owner bit of 1 on its even laps",
            memory.aw.valid
            & (memory.aw.payload.addr == (block * BLOCK_BYTES)[: len(ring.cq_address)])
            & (cqe.owner != (cqes >> ring.cq_depth_log2)[0]),
        )
        require(
            m,
            "cqe-names-wqe",
            "a CQE is one beat, with its WQE's last block and status, and no bytes if it failed",
            memory.w.valid
            & memory.w.payload.strb.all()
            & (cqe.entry_idx == last_block)
            & (Cat(cqe.substatus, cqe.status) == retired.payload.status)
            & ((retired.payload.status == CqeStatus.OK) | (cqe.byte_cnt == 0)),
        )
    with m.If(installed.valid):
        rings.write(setup.queue, **fields_of(setup, *place))
        written.write(setup.queue, cqes=setup.cq_index)


def _progress(m: Module, config: UdmaConfig, engine: Any, stages: Any) -> None:
    opened, retired = stages.admit.opened, engine.retired
    running = outstanding(m, "running", config.slots, opened.valid, retired.valid)
    promise(m, "wqe-retires", "every WQE that starts retires", running.any() & ~retired.valid)

    installed, rung, rewind = stages.commands.installed, stages.commands.rung, stages.admit.rewind
    blocks, warning = stages.fetch.blocks, engine.warning
    heads = Table(m, "heads", config.queues, index=INDEX_BITS)
    # Queues that have blocks to read, and those whose wait is software's doing.
    announced, sent_back, full, misused = (
        BitSet(m, name, config.queues) for name in ("announced", "sent_back", "full", "misused")
    )
    step = (rung.payload.head - heads.read(rung.payload.queue).index)[:INDEX_BITS]
    with m.If(rung.valid & step.any()):
        heads.write(rung.payload.queue, index=rung.payload.head)
        announced.add(rung.payload.queue)
        with m.If(step[-1]):
            misused.add(rung.payload.queue)
    with m.If(rewind.valid):
        sent_back.add(rewind.payload.queue)
    with m.If(moves(blocks)):
        announced.discard(blocks.payload.queue)
        with m.If(blocks.payload.restart):
            sent_back.discard(blocks.payload.queue)
    with m.If(warning.valid & (warning.payload.anomaly == Anomaly.CQ_FULL)):
        full.add(warning.payload.queue)
    with m.If(warning.valid & (warning.payload.anomaly == Anomaly.SQ_OVERRUN)):
        misused.add(warning.payload.queue)
    with m.If(opened.valid):
        full.discard(opened.payload.work.queue)
    with m.If(installed.valid):
        heads.write(installed.payload.queue, index=installed.payload.sq_index)
    for queues in (announced, sent_back, full, misused):
        with m.If(installed.valid):
            queues.discard(installed.payload.queue)
        queues.finish()
    due = (announced.bits | sent_back.bits) & ~(full.bits | misused.bits)
    promise(
        m,
        "queue-goes-on",
        "a queue with WQEs is read, unless its CQ is full or its doorbell was out of range",
        Cat(due, engine.setup.valid).any() & ~moves(blocks) & ~moves(engine.setup),
    )
