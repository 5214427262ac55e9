"""Reads the WQEs that compiled code has put in a ring, as it rings the doorbell for them.

A C++ pointer carries a tag above its address, and a library copies the whole of it into a WQE. A
device's pointers have none, so the tags come off here. They also say which allocation is meant.
"""

from collections.abc import Callable, Iterator

from ascend_hdl.formats.udma_rings import (
    BLOCK_BYTES,
    HEADER_BYTES,
    MAX_WQE_BLOCKS,
    NOTIFY_BYTES,
    SGE_BYTES,
    NotifySegment,
    Opcode,
    Sge,
    WqeHeader,
)

from ...base.memory import Allocation
from ...engine.pointer import Pointer
from ...engine.world import Pe
from .work import ATOMICS, Intent
from .wqe import WorkRequest, Wqe, decode

__all__ = ["CompiledPoster"]

_REMOTE = WqeHeader["rmt_addr"].offset // 8
_SIGNAL = HEADER_BYTES + NotifySegment["addr"].offset // 8
_IN_SGE = Sge["va"].offset // 8
_POINTER_BYTES = 8


class CompiledPoster:
    """Compiled code that fills one ring. ``find`` gives what one of its pointers points to."""

    def __init__(
        self,
        ring: Allocation,
        scratch: Allocation,
        pe: Pe,
        peer: int,
        find: Callable[[int], tuple[Allocation, int] | None],
    ) -> None:
        self.ring = ring
        self._scratch, self._pe, self._peer, self._find = scratch, pe, peer, find

    def intents(self, first: int, blocks: int) -> Iterator[Intent | None]:
        """One for each of these blocks: that of its WQE, unless that has a bad address."""
        index = first
        while index < first + blocks:
            starts = (self._address(index + each, 0) for each in range(MAX_WQE_BLOCKS))
            wqe = decode(b"".join(self.ring.region.read(each, BLOCK_BYTES) for each in starts))
            body = HEADER_BYTES + NOTIFY_BYTES * (wqe.opcode == Opcode.WRITE_WITH_NOTIFY)
            size = body + SGE_BYTES * len(wqe.sges) + len(wqe.inline or b"")
            taken = 2 if wqe.opcode in ATOMICS else -(-size // BLOCK_BYTES)
            yield from [self._intent(index, wqe, body)] * taken
            index += taken

    def _intent(self, index: int, wqe: Wqe, body: int) -> Intent | None:
        remote = self._untag(index, _REMOTE, self._peer)
        has_signal = wqe.opcode == Opcode.WRITE_WITH_NOTIFY
        signal = self._untag(index, _SIGNAL, self._peer) if has_signal else None
        sges = [
            (start, size)
            for number, (_, size) in enumerate(wqe.sges)
            if (start := self._untag(index, body + SGE_BYTES * number + _IN_SGE, self._pe.number))
            is not None
        ]
        if remote is None or len(sges) < len(wqe.sges) or (has_signal and signal is None):
            return None
        notify = None if signal is None else (signal, wqe.signal)
        request = WorkRequest(wqe.opcode, remote, sges, signal=notify)
        if wqe.opcode in ATOMICS:
            self._pe.world.pes[self._peer].memory.contend(remote.address)
        # Only an atomic that is built on compare-and-swap reads into the word for atomics' results.
        fetches = any(start.allocation is self._scratch for start, _ in sges)
        return Intent.of(request, fetches or wqe.opcode in ATOMICS)._replace(is_checked=False)

    def _untag(self, index: int, offset: int, pe: int) -> Pointer | None:
        region, at = self.ring.region, self._address(index, offset)
        found = self._find(int.from_bytes(region.read(at, _POINTER_BYTES), "little"))
        if found is None:
            return None
        allocation, address = found
        region.write(at, address.to_bytes(_POINTER_BYTES, "little"))
        return Pointer(allocation, address) if allocation.pe == pe else None

    def _address(self, index: int, offset: int) -> int:
        return self.ring.address + (index * BLOCK_BYTES + offset) % self.ring.size
