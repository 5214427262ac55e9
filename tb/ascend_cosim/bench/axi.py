"""A memory behind any number of AXI4 ports, which asserts the burst rules."""

from collections import defaultdict, deque
from collections.abc import Sequence

from ascend_hdl.formats.codec import Codec
from ascend_hdl.lib.axi import PAGE_BYTES, Address, ReadPort, Response, WritePort

from .clock import BenchClock
from .streams import StreamSink, StreamSource

__all__ = ["AxiMemory", "SparseMemory"]

_ADDRESS = Codec(Address)


class SparseMemory:
    """Bytes that start as zero. A beat that begins inside one of ``holes`` gets DECERR."""

    def __init__(self) -> None:
        self.pages: defaultdict[int, bytearray] = defaultdict(lambda: bytearray(PAGE_BYTES))
        self.holes: list[range] = []

    def is_mapped(self, address: int) -> bool:
        return not any(address in hole for hole in self.holes)

    def read(self, address: int, size: int) -> bytes:
        found = bytearray()
        while len(found) < size:
            page, offset = divmod(address + len(found), PAGE_BYTES)
            found += self.pages[page][offset : offset + size - len(found)]
        return bytes(found)

    def write(self, address: int, content: bytes) -> None:
        while content:
            page, offset = divmod(address, PAGE_BYTES)
            piece, content = content[: PAGE_BYTES - offset], content[PAGE_BYTES - offset :]
            self.pages[page][offset : offset + len(piece)] = piece
            address += len(piece)


class AxiMemory:
    """Serves the ports named in ``read`` and ``write`` from ``memory``.

    Data and write responses come ``latency`` cycles after the request, and every channel stalls
    with probability ``stall``. A write becomes visible with its response, not before.
    """

    def __init__(
        self,
        clock: BenchClock,
        *,
        read: Sequence[str] = (),
        write: Sequence[str] = (),
        memory: SparseMemory | None = None,
        data_bytes: int = 64,
        latency: int = 10,
        stall: float = 0.0,
    ) -> None:
        self.clock = clock
        self.memory = memory or SparseMemory()
        self.data_bytes = data_bytes
        self.latency = latency
        self.stall = stall
        for name in read:
            clock.attach(_Reads(self, name))
        for name in write:
            clock.attach(_Writes(self, name))

    def due(self) -> int:
        return self.clock.cycle + self.latency - 2  # Two edges pass in the response's driver.

    def beats(self, name: str, payload: int) -> range:
        """The address of each beat of a burst."""
        burst = _ADDRESS.unpack(payload)
        end = burst.addr + (burst.len + 1) * self.data_bytes
        assert burst.addr % self.data_bytes == 0, f"{name}: {burst.addr:#x} is not beat-aligned"
        assert burst.addr // PAGE_BYTES == (end - 1) // PAGE_BYTES, f"{name}: crosses 4 KiB"
        return range(burst.addr, end, self.data_bytes)


class _Reads:
    def __init__(self, owner: AxiMemory, name: str) -> None:
        self._owner, self._name = owner, name
        self._codec = Codec(ReadPort(owner.data_bytes).beat)
        self._beats: deque[tuple[int, int, bool]] = deque()
        StreamSink(owner.clock, f"{name}__ar", owner.stall, self._request)
        self._data = StreamSource(owner.clock, f"{name}__r", owner.stall)

    def _request(self, payload: int) -> None:
        beats, due = self._owner.beats(self._name, payload), self._owner.due()
        self._beats.extend((due, address, address == beats[-1]) for address in beats)

    def reset(self) -> None:
        self._beats.clear()

    def tick(self) -> None:
        owner = self._owner
        if self._beats and self._beats[0][0] <= owner.clock.cycle and len(self._data.pending) < 2:
            _, address, last = self._beats.popleft()
            if owner.memory.is_mapped(address):
                data = int.from_bytes(owner.memory.read(address, owner.data_bytes), "little")
                self._data.send(self._codec.pack(data=data, last=last))
            else:
                self._data.send(self._codec.pack(resp=Response.DECERR, last=last))


class _Writes:
    def __init__(self, owner: AxiMemory, name: str) -> None:
        self._owner, self._name = owner, name
        self._codec = Codec(WritePort(owner.data_bytes).beat)
        self._bursts: deque[tuple[int, list[tuple[int, int]]]] = deque()
        self._addresses = StreamSink(owner.clock, f"{name}__aw", owner.stall).items
        self._data = StreamSink(owner.clock, f"{name}__w", owner.stall).items
        self._responses = StreamSource(owner.clock, f"{name}__b", owner.stall)

    def reset(self) -> None:
        self._bursts.clear()

    def tick(self) -> None:
        if self._addresses:
            beats = self._owner.beats(self._name, self._addresses[0])
            if len(self._data) >= len(beats):
                self._addresses.popleft()
                self._bursts.append((self._owner.due(), [(a, self._data.popleft()) for a in beats]))
        if self._bursts and self._bursts[0][0] <= self._owner.clock.cycle:
            self._responses.send(self._commit(self._bursts.popleft()[1]))

    def _commit(self, burst: list[tuple[int, int]]) -> Response:
        memory, size, response = self._owner.memory, self._owner.data_bytes, Response.OKAY
        for index, (address, payload) in enumerate(burst):
            beat = self._codec.unpack(payload)
            assert beat.last == (index == len(burst) - 1), f"{self._name}: last is misplaced"
            if not memory.is_mapped(address):
                response = Response.DECERR
                continue
            old, new = memory.read(address, size), beat.data.to_bytes(size, "little")
            memory.write(
                address, bytes((new if beat.strb >> i & 1 else old)[i] for i in range(size))
            )
        return response
