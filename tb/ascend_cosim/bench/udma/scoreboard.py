"""Holds the UDMA engine to the reference model and to the ordering rules."""

from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import Status
from ascend_hdl.formats.udma import INDEX_BITS, Role
from ascend_hdl.formats.udma_rings import CqeStatus, Opcode, WqeFlags

from ..bins import cover
from .reference import Expectation, QueueSetup, expected_cqe

__all__ = ["Posted", "QueueBoard", "Scoreboard"]

_INDICES = 1 << INDEX_BITS
_FLAGS = Codec(WqeFlags)


@dataclass(eq=False)
class Posted:
    """A WQE, and how far it has got."""

    index: int
    expected: Expectation
    doomed: bool = False
    """It started when an earlier WQE was known to fail."""
    issued: list[int] = field(default_factory=list)
    """The cycle of each of its transfers."""
    completed: int = 0
    fault: CqeStatus = CqeStatus.OK
    old_value: int = 0
    status: CqeStatus | None = None
    """Set when it retires."""


@dataclass(eq=False)
class QueueBoard:
    """What the scoreboard still expects of one queue pair."""

    setup: QueueSetup
    cq_head: int
    waiting: deque[Posted] = field(default_factory=deque)
    running: deque[Posted] = field(default_factory=deque)
    cqes: deque[tuple[int, bytes]] = field(default_factory=deque)
    """The count and content of each CQE that has yet to reach memory."""
    flushing: bool = False

    @property
    def settled(self) -> bool:
        return not (self.waiting or self.running or self.cqes)


def _cqe_status(status: int, role: Role) -> CqeStatus:
    if status == Status.OK:
        return CqeStatus.OK
    if status == Status.UNSUPPORTED:
        return CqeStatus.REMOTE_UNSUPPORTED
    at_peer = status in (Status.REMOTE_DENIED, Status.REMOTE_UNMAPPED)
    at_peer &= role != Role.FETCHED_VALUE
    return CqeStatus.REMOTE_ACCESS if at_peer else CqeStatus.LOCAL_ACCESS


class Scoreboard:
    """Checks the engine's transfers, traces and CQEs against the WQEs that were posted.

    Each method takes what the port of its name carried.

    The ``issued`` trace tells which WQE a transfer belongs to; the transfer itself is checked as
    the transport saw it. ``seen`` counts situations, which are also coverage bins.
    """

    def __init__(self) -> None:
        self.queues: dict[int, QueueBoard] = {}
        self.seen: Counter[str] = Counter()
        self.most_in_flight = 0
        self._requests: deque[tuple[int, Any]] = deque()
        self._in_flight: dict[int, tuple[Posted, Any]] = {}
        self._completions: deque[dict[str, int]] = deque()
        self._errors: deque[Any] = deque()

    @property
    def settled(self) -> bool:
        owed = self._requests or self._in_flight or self._completions or self._errors
        return not owed and all(queue.settled for queue in self.queues.values())

    def note(self, situation: str, when: object = True) -> None:
        if when:
            self.seen[situation] += 1
            cover(situation)

    def fetched(self, record: Any) -> None:
        queue = self.queues[record.queue]
        assert queue.waiting, f"{record} was never posted"
        wqe = queue.waiting.popleft()
        expected = wqe.expected
        flags = {f"flags_{name}": v for name, v in vars(_FLAGS.unpack(expected.flags)).items()}
        identity = {"index": wqe.index % _INDICES, "blocks": expected.blocks}
        assert vars(record) == {"queue": record.queue, "opcode": expected.opcode} | identity | flags
        for earlier in queue.running:
            assert not expected.waits_for(earlier.expected), f"{record} passed {earlier}"
        wqe.doomed = queue.flushing or any(earlier.expected.status for earlier in queue.running)
        queue.running.append(wqe)
        self.most_in_flight = max(self.most_in_flight, len(queue.running))

    def request(self, cycle: int, transfer: Any) -> None:
        self._requests.append((cycle, transfer))

    def issued(self, record: Any) -> None:
        cycle, transfer = self._requests.popleft()
        running = self.queues[record.queue].running
        (wqe,) = (wqe for wqe in running if wqe.index % _INDICES == record.index)
        expected, number = wqe.expected, len(wqe.issued)
        assert not wqe.doomed, f"{wqe} moves data behind a failed WQE"
        if number < len(expected.pieces):
            role, fields = Role.DATA, expected.pieces[number] | {"flow": record.queue}
        else:
            assert expected.follow_up and number == len(expected.pieces), f"{record} is extra"
            assert wqe.completed == number and not wqe.fault, f"{record} is ahead of its data"
            role, fields = Role.NOTIFY, expected.follow_up
            if expected.is_atomic:
                role, fields = Role.FETCHED_VALUE, fields | {"immediate": wqe.old_value}
        wanted = dict.fromkeys(vars(transfer), 0) | fields | {"id": transfer.id}
        assert vars(transfer) == wanted, f"{wqe}: transfer {number} is {transfer}"
        wanted |= {"role": role, "queue": record.queue, "index": record.index}
        assert vars(record).items() <= wanted.items(), f"{record} misreports {transfer}"
        wqe.issued.append(cycle)
        self._in_flight[transfer.id] = wqe, record
        self.note(role.name)

    def completion(self, completion: Any) -> None:
        wqe, record = self._in_flight.pop(completion.id)
        wqe.completed += 1
        wqe.old_value = completion.value
        wqe.fault = wqe.fault or _cqe_status(completion.status, record.role)
        self._completions.append(vars(record) | {"status": completion.status})
        oldest = self.queues[record.queue].running[0]
        self.note("overtaking", oldest is not wqe and oldest.completed < len(oldest.issued))

    def completed(self, record: Any) -> None:
        assert vars(record) == self._completions.popleft()

    def retired(self, record: Any) -> Posted:
        queue = self.queues[record.queue]
        wqe = queue.running.popleft()
        expected = wqe.expected
        assert wqe.completed == len(wqe.issued), f"{wqe} retired with a transfer in flight"
        if wqe.issued or not queue.flushing:
            owed = len(expected.pieces) + bool(expected.follow_up and not wqe.fault)
            assert len(wqe.issued) >= owed, f"{wqe} retired with transfers left to do"
        wqe.status = CqeStatus.FLUSHED if queue.flushing else expected.status or wqe.fault
        has_cqe = bool(wqe.status or expected.wants_cqe)
        assert vars(record) == {
            "queue": record.queue,
            "index": wqe.index % _INDICES,
            "status": wqe.status,
            "has_cqe": has_cqe,
            "cq_index": queue.cq_head % _INDICES,
        }, f"{wqe} retired as {record}"
        if has_cqe:
            cqe = expected_cqe(expected, wqe.index, wqe.status, queue.cq_head, queue.setup)
            queue.cqes.append((queue.cq_head, cqe))
            queue.cq_head += 1
        if wqe.status and not queue.flushing:
            queue.flushing = True
            self._errors.append(record)
        self.note(wqe.status.name)
        self.note("flushed after moving data", wqe.status == CqeStatus.FLUSHED and wqe.issued)
        self.note("CQE unasked for", wqe.status and not expected.wants_cqe)
        if not wqe.status:
            self._note_success(wqe, queue)
        return wqe

    def error(self, record: Any) -> None:
        assert self._errors and record == self._errors.popleft(), f"{record} is no error"

    def _note_success(self, wqe: Posted, queue: QueueBoard) -> None:
        expected, depth = wqe.expected, 1 << queue.setup.sq_depth_log2
        flags, name = _FLAGS.unpack(expected.flags), Opcode(expected.opcode).name
        pieces = len(expected.pieces)
        for situation, when in {
            name: True,
            f"{expected.blocks} blocks": True,
            f"place order {flags.place_odr}": True,
            "fence": flags.fence,
            "no CQE": not flags.cqe,
            f"inline {name}": flags.inline_en and pieces,
            "inline bytes wrap": flags.inline_en and pieces == 2,
            f"reducing {name}": flags.udf_flag and pieces and not expected.is_atomic,
            f"empty {name}": not pieces,
            f"{pieces} transfers of data": True,
            f"{name} of {sum(piece['length'] for piece in expected.pieces)} B": expected.is_atomic,
            "WQE wraps": wqe.index % depth + expected.blocks > depth,
            "SQ index wraps": wqe.index % _INDICES + expected.blocks >= _INDICES,
            "CQ wraps": flags.cqe and queue.cq_head % (1 << queue.setup.cq_depth_log2) == 0,
            "CQ index wraps": queue.cq_head == _INDICES,
        }.items():
            self.note(situation, when)
