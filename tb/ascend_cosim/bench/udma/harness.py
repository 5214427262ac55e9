"""Plays the software and the transport around a UDMA engine, with the scoreboard attached."""

import random
from collections import deque
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from ascend_hdl.formats import udma
from ascend_hdl.formats.port import Port
from ascend_hdl.formats.udma_rings import BLOCK_BYTES

from ..axi import AxiMemory, SparseMemory
from ..clock import BenchClock
from ..streams import StreamSink, StreamSource
from .reference import QueueSetup, interpret
from .scoreboard import Posted, QueueBoard, Scoreboard
from .transport import TransportModel

__all__ = ["QueueDriver", "UdmaBench"]

_QUEUE_STRIDE = 1 << 36
"""Each queue has its rings and its record in ranges of this size that are its own."""


class _CheckedMemory(SparseMemory):
    """The engine's writes go to ``on_write`` first. Software writes with ``store``."""

    def __init__(self, on_write: Callable[[int, bytes], None]) -> None:
        super().__init__()
        self._on_write = on_write

    def write(self, address: int, content: bytes) -> None:
        self._on_write(address, content)
        super().write(address, content)

    def store(self, address: int, content: bytes) -> None:
        super().write(address, content)


class QueueDriver:
    """The software of one queue pair."""

    def __init__(self, bench: "UdmaBench", setup: QueueSetup) -> None:
        self.setup = setup
        self.board = QueueBoard(setup, setup.cq_index)
        self.head = setup.sq_index
        self.cqes_written = self.cqes_consumed = setup.cq_index
        self._bench, self._noise = bench, random.Random(setup.cookie).getrandbits
        self.consume(snoop=False)

    def has_room(self, blocks: int) -> bool:
        unretired = self.board.running or self.board.waiting
        tail = unretired[0].index if unretired else self.head
        return self.head + blocks - tail <= 1 << self.setup.sq_depth_log2

    def post(self, raw: bytes, *, ring: bool = True, set_owner: bool = True) -> Posted:
        """Put a WQE in the ring, with its lap's owner bit unless told not to."""
        if set_owner:
            odd_lap = self.head >> self.setup.sq_depth_log2 & 1
            raw = raw[:3] + bytes([raw[3] & 0x7F | (0 if odd_lap else 0x80)]) + raw[4:]
        wqe = Posted(self.head, interpret(raw, self.head, self.setup, self._bench.pe))
        assert self.has_room(wqe.expected.blocks), "the test overruns its send queue"
        for offset in range(0, wqe.expected.blocks * BLOCK_BYTES, BLOCK_BYTES):
            address = self.setup.sq_byte(self.head, offset)
            self._bench.memory.store(address, raw[offset : offset + BLOCK_BYTES])
        self.board.waiting.append(wqe)
        self.head += wqe.expected.blocks
        if ring:
            self.ring()
        return wqe

    def ring(self, head: int | None = None) -> None:
        """Only the low 16 bits of a head matter, so the others are random."""
        head = (self.head if head is None else head) % (1 << 16) | self._noise(16) << 16
        self._bench.send(udma.DOORBELL, queue=self.setup.queue, head=head)

    def consume(self, count: int | None = None, *, snoop: bool = True) -> None:
        """Hand ``count`` CQEs back to the engine, or all that it has written."""
        self.cqes_consumed = self.cqes_written if count is None else self.cqes_consumed + count
        record = (self.cqes_consumed % (1 << 24)).to_bytes(4, "little")
        self._bench.memory.store(self.setup.cq_doorbell_address, record)
        if snoop:
            self._bench.send(udma.CQ_SNOOP, queue=self.setup.queue)

    def check_cqe(self, address: int, content: bytes) -> None:
        assert self.board.cqes, f"a stray write to {address:#x}"
        count, expected = self.board.cqes.popleft()
        depth = 1 << self.setup.cq_depth_log2
        assert address == self.setup.cq_address + count % depth * BLOCK_BYTES
        assert count - self.cqes_consumed < depth, "a CQE overwrites one that is unread"
        assert content == expected, f"CQE {count} is {content.hex()}, not {expected.hex()}"
        self.cqes_written += 1


class UdmaBench:
    """The UDMA engine with a memory, a model of the transport and a scoreboard around it.

    Every stream stalls with probability ``stall``. Call ``forget`` after a reset.
    """

    def __init__(self, clock: BenchClock, *, stall: float = 0.0, latency: int = 10) -> None:
        self.clock = clock
        self.pe = clock.dut.pe.value = random.randrange(64)
        self.memory = _CheckedMemory(self._written)
        self.scoreboard = Scoreboard()
        self.queues: dict[int, QueueDriver] = {}
        self.warnings: deque[tuple[udma.Anomaly, int, int]] = deque()
        """The anomaly, queue and index of each."""
        self.commands = {
            port: StreamSource(clock, port.name, stall)
            for port in (udma.SETUP, udma.DOORBELL, udma.CQ_SNOOP)
        }
        # In this order, since each may need what the one before it saw in the same cycle.
        for port in (udma.FETCHED, udma.ISSUED, udma.COMPLETED, udma.RETIRED, udma.ERROR):
            StreamSink(clock, port.name, on_item=partial(self._traced, port))
        StreamSink(clock, udma.WARNING.name, on_item=self._warned)
        self.transport = TransportModel(clock, "transfers", stall)
        self.transport.on_request = lambda item: self.scoreboard.request(clock.cycle, item)
        self.transport.on_completion = lambda item: self.scoreboard.completion(item)
        AxiMemory(
            clock,
            read=["memory_read"],
            write=["memory_write"],
            memory=self.memory,
            latency=latency,
            stall=stall,
        )

    def send(self, port: Port, **fields: int) -> None:
        self.commands[port].send(port.codec.pack(**fields))

    async def open(self, queue: int, **fields: int) -> QueueDriver:
        """Set up a queue pair. What ``fields`` leaves open is random; the rings hold 128."""
        base = queue * _QUEUE_STRIDE + random.randrange(64) * 64 * _QUEUE_STRIDE
        setup = QueueSetup(
            queue=queue,
            sq_address=base + random.randrange(1 << 28) * BLOCK_BYTES,
            sq_depth_log2=7,
            sq_index=random.choice((0, (1 << 16) - 3, random.getrandbits(16))),
            cq_address=base + (5 << 32) + random.randrange(1 << 28) * BLOCK_BYTES,
            cq_depth_log2=7,
            cq_index=random.choice((0, (1 << 16) - 3, random.getrandbits(16))),
            cq_doorbell_address=base + (10 << 32) + 4 * random.randrange(1 << 32),
            peer=random.randrange(64),
            eid=random.getrandbits(128),
            local_jetty=random.getrandbits(20),
            remote_jetty=random.getrandbits(20),
            cookie=random.getrandbits(64),
        )
        driver = self.queues[queue] = QueueDriver(self, replace(setup, **fields))
        self.scoreboard.queues[queue] = driver.board
        self.send(udma.SETUP, **asdict(driver.setup))
        await self.commands[udma.SETUP].drained(2000)
        return driver

    async def settle(self, limit: int = 3000) -> None:
        """Wait until all that was posted has retired, and the engine is at rest."""
        await self.clock.until(lambda: self.scoreboard.settled, limit, "the WQEs to complete")
        await self.clock.quiet(200)

    def forget(self) -> None:
        seen, self.scoreboard = self.scoreboard.seen, Scoreboard()
        self.scoreboard.seen = seen
        self.queues.clear()
        self.warnings.clear()

    def _written(self, address: int, content: bytes) -> None:
        self.queues[address // _QUEUE_STRIDE % 64].check_cqe(address, content)

    def _traced(self, port: Port, payload: int) -> None:
        getattr(self.scoreboard, port.name)(port.codec.unpack(payload))

    def _warned(self, payload: int) -> None:
        record: Any = udma.WARNING.codec.unpack(payload)
        anomaly = udma.Anomaly(record.anomaly)
        self.warnings.append((anomaly, record.queue, record.index))
        self.scoreboard.note(anomaly.name)
