"""One WQE that the engine has fetched, and the events of its transfers."""

from typing import NamedTuple

from ascend_hdl.formats.transfer import Operation, Space
from ascend_hdl.formats.udma import Role
from ascend_hdl.formats.udma_rings import SIGNAL_BYTES, Opcode, PlaceOrder

from ...base.agents import Agent
from ...base.memory import Allocation
from ...base.origin import Origin
from ...base.trial import MOST_POLLED_BYTES, Seen
from ...engine.world import Pe
from ...events import AccessMode, SyncPoint, Update, announce_fetch, digest
from .records import Issued
from .wqe import WorkRequest, Wqe

__all__ = ["ATOMICS", "Intent", "Posting", "Transfers"]

ATOMICS = (Opcode.FAA, Opcode.CAS)


class Intent(NamedTuple):
    """What a library knows of a WQE, and its bytes cannot say."""

    request: WorkRequest
    """Its pointers give the allocations that are meant, even if an address has left its own."""
    fetches: bool
    """Whether the poster uses an atomic's old value, and so comes after the earlier atomics.

    For a read, it says that this is the first step of an atomic.
    """
    before: bytes
    """An atomic's word at the posting. By the time of its trace, the atomic may have landed."""
    is_checked: bool = True
    """Whether its ranges have been checked against their allocations."""

    @classmethod
    def of(cls, request: WorkRequest, fetches: bool) -> "Intent":
        word, before = request.remote, b""
        if request.opcode in ATOMICS and request.sges and word is not None:
            before = word.allocation.region.read(word.address, request.sges[0][1])
        return cls(request, fetches, before)


class Posting(NamedTuple):
    """One ring of the doorbell."""

    agent: Agent
    """Stands for its WQEs in reports."""
    origin: Origin
    is_flag: bool
    point: SyncPoint
    intent: Intent | None


class Transfers:
    """Reports the accesses of one WQE, as the engine issues them."""

    def __init__(self, pe: Pe, peer: int, wqe: Wqe, posting: Posting, agent: Agent) -> None:
        self.wqe = wqe
        self.agent = agent
        self.origin = posting.origin
        self._events = pe.world.events
        self._is_flag = posting.is_flag
        self._is_guess = wqe.opcode == Opcode.READ and bool(
            posting.intent and posting.intent.fetches
        )
        """A read whose value a compare-and-swap then checks. It orders nothing, and cannot race."""
        self._intent = posting.intent
        self._near, self._far = pe.memory, pe.world.pes[peer].memory
        meant = posting.intent and posting.intent.request.remote
        self._remote = meant.allocation if meant else self._far.allocation_at(wqe.remote)

    def issued(self, record: Issued) -> None:
        agent, origin, events, intent = self.agent, self.origin, self._events, self._intent
        address, size = record.remote_address, record.length
        if record.role is Role.NOTIFY:
            meant = intent and intent.request.signal
            word = meant[0].allocation if meant else self._far.allocation_at(address)
            self._check(word, address, SIGNAL_BYTES)
            data = self.wqe.signal.to_bytes(SIGNAL_BYTES, "little")
            events.flag_write(agent, word, address, data, origin)
        elif record.role is Role.FETCHED_VALUE:
            if intent is None or intent.fetches:
                events.flag_fetch(agent, self._remote, self.wqe.remote, size)
            events.access(
                agent, AccessMode.WRITE, self._local(address, size), address, size, origin
            )
        else:
            self._check(self._remote, address, size)
            self._data(record)

    def succeeded(self) -> None:
        """A read that may be a poll has its value only now."""
        sges = self.wqe.sges if self.wqe.opcode == Opcode.READ else ()
        size = sum(length for _, length in sges)
        if not size or self._is_guess or (size > MOST_POLLED_BYTES and not self._is_flag):
            return
        data = b"".join(self._near.region_at(at).read(at, length) for at, length in sges)
        seen = Seen(self._remote, self.wqe.remote, data)
        if instead := announce_fetch(self._events, self.agent, seen, self.origin, self._is_flag):
            for at, length in sges:
                self._near.region_at(at).write(at, instead[:length])
                instead = instead[length:]

    def _data(self, record: Issued) -> None:
        wqe, agent, origin, events = self.wqe, self.agent, self.origin, self._events
        remote, size = self._remote, record.length
        far, near = record.remote_address, record.local_address
        if wqe.opcode in ATOMICS:
            update = Update.ADD if wqe.opcode == Opcode.FAA else Update.OTHER
            operand = wqe.operands[:size]
            if update is Update.OTHER or any(operand):  # An add of 0 only reads.
                # What an ordered WQE waits for may have changed the word since its posting.
                waits = wqe.fence or wqe.place_odr == PlaceOrder.STRONG
                before = self._intent.before if self._intent and not waits else b""
                if wqe.opcode == Opcode.CAS:
                    update = Update.SWAP if before == wqe.operands[size : 2 * size] else Update.TRY
                events.flag_write(agent, remote, far, operand, origin, update, before)
            return
        local = None if record.local_space is Space.IMMEDIATE else self._local(near, size)
        if local is not None and record.operation is Operation.READ:
            if self._is_flag or self._is_guess:
                events.access(agent, AccessMode.WRITE, local, near, size, origin)
            else:
                events.copy(agent, local, near, remote, far, size, origin)
        elif local is not None and wqe.inline is None and not (wqe.element_bytes or self._is_flag):
            value = digest(local.region.read(near, size))
            events.copy(agent, remote, far, local, near, size, origin, value)
        else:
            self._write(far, local, near, size)

    def _write(self, far: int, local: Allocation | None, near: int, size: int) -> None:
        """An inline write, a reduce, or the write of a flag."""
        wqe, agent, origin, events = self.wqe, self.agent, self.origin, self._events
        remote = self._remote
        if local is not None:
            events.access(agent, AccessMode.READ, local, near, size, origin)
        if size == wqe.element_bytes:
            events.flag_write(agent, remote, far, bytes(size), origin, Update.OTHER)
        elif wqe.element_bytes:
            events.access(agent, AccessMode.REDUCE, remote, far, size, origin)
        elif not self._is_flag:
            events.access(agent, AccessMode.WRITE, remote, far, size, origin)
        elif local is not None:
            events.flag_write(agent, remote, far, local.region.read(near, size), origin)
        else:
            data = (wqe.inline or b"")[far - wqe.remote :][:size]
            events.flag_write(agent, remote, far, data, origin)

    def _local(self, address: int, size: int) -> Allocation:
        for start, length in self._intent.request.sges if self._intent else ():
            if start.address <= address < start.address + length:
                self._check(start.allocation, address, size)
                return start.allocation
        found = self._near.allocation_at(address)
        self._check(found, address, size)
        return found

    def _check(self, allocation: Allocation, address: int, size: int) -> None:
        is_checked = self._intent is not None and self._intent.is_checked
        if not is_checked and size and not allocation.holds(address, size):
            self._events.strayed(self.agent, allocation, address, size, self.origin)
