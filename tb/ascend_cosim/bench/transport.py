"""What stands around a transport in a bench: clients, links and the CCU's window."""

import random
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ascend_hdl.config import TransportConfig
from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import (
    DIE_ADDRESS_BIT,
    TRANSFER_ID_BITS,
    Completion,
    Space,
    Transfer,
)
from ascend_hdl.lib.interfaces import Link, WindowReadPort, WindowWritePort

from .axi import SparseMemory
from .bins import cover
from .clock import BenchClock
from .streams import StreamSink, StreamSource

__all__ = ["Client", "Issued", "LinkModel", "WindowModel"]

_COMPLETION = Codec(Completion)
_TRANSFER = Codec(Transfer)


@dataclass
class Issued:
    """A request and, once it has come, its completion. Times are in cycles."""

    fields: Mapping[str, int]
    on_completion: Callable[[Any], None] | None = None
    accepted_at: int | None = None
    completed_at: int | None = None
    completion: Any = None


class Client:
    """Gives requests their ids, and asserts that each completes once, after it was accepted.

    By default the requests are transfers. With another ``codec`` it drives the bridge.
    """

    def __init__(
        self,
        clock: BenchClock,
        requests: str,
        completions: str,
        *,
        codec: Codec = _TRANSFER,
        stall: float = 0.0,
    ) -> None:
        self._clock, self._codec = clock, codec
        self._requests = StreamSource(clock, requests, stall, self._accepted)
        StreamSink(clock, completions, stall, self._completed)
        self._waiting: deque[Issued] = deque()
        self._in_flight: dict[int, Issued] = {}
        self._free: deque[int] = deque()
        clock.attach(self)

    @property
    def unfinished(self) -> int:
        return len(self._waiting) + len(self._in_flight)

    def issue(self, on_completion: Callable[[Any], None] | None = None, **fields: int) -> Issued:
        self._waiting.append(issued := Issued(fields, on_completion))
        return issued

    def reset(self) -> None:
        self._waiting.clear()
        self._in_flight.clear()
        self._free = deque(range(1 << TRANSFER_ID_BITS))

    def tick(self) -> None:
        while self._waiting and self._free:
            number, issued = self._free.popleft(), self._waiting.popleft()
            self._in_flight[number] = issued
            self._requests.send(self._codec.pack(id=number, **issued.fields))

    def _accepted(self, payload: int) -> None:
        self._in_flight[self._codec.unpack(payload).id].accepted_at = self._clock.cycle

    def _completed(self, payload: int) -> None:
        completion = _COMPLETION.unpack(payload)
        issued = self._in_flight.pop(completion.id, None)
        assert issued and issued.accepted_at is not None, f"id {completion.id} is not in flight"
        issued.completion, issued.completed_at = completion, self._clock.cycle
        self._free.appendleft(completion.id)  # Soon used again, so stale state would show.
        if issued.on_completion:
            issued.on_completion(completion)


@dataclass
class _Packet:
    flits: deque[tuple[int, int]] = field(default_factory=deque)  # Each with the cycle it is due.
    delay: int = 0


class LinkModel:
    """Carries the link ``tx`` to the link ``rx``, and asserts that both ends keep to their credits.

    Flits take ``latency`` cycles, and each packet up to ``jitter`` more, so packets pass each
    other. Once it holds ``capacity`` flits, it keeps the sender's credits back.
    """

    def __init__(
        self,
        clock: BenchClock,
        config: TransportConfig,
        tx: str,
        rx: str,
        *,
        latency: int = 1,
        jitter: int = 0,
        capacity: int = 64,
    ) -> None:
        self._clock, self._name, self._limit = clock, tx, config.link_credits
        self._latency, self._jitter, self._capacity = latency, jitter, capacity
        self._last_bit = Link(config.data_bytes).flit["last"].offset
        self._tx, self._rx = (
            {pin: clock.dut[f"{link}__{pin}"] for pin in ("valid", "flit", "credit")}
            for link in (tx, rx)
        )
        self.flits = 0
        """How many it has carried."""
        self.overtakes = 0
        """How many packets left before an older one."""
        clock.attach(self)

    def reset(self) -> None:
        self._packets: list[_Packet] = []
        self._arriving: _Packet | None = None
        self._leaving: _Packet | None = None
        self._held, self._owed, self._credits = 0, 0, self._limit
        self._tx["credit"].value = self._rx["valid"].value = 0
        self._crediting = self._sending = False

    def tick(self) -> None:
        if self._tx["valid"].value:
            self._receive(int(self._tx["flit"].value))
        if self._rx["credit"].value:
            self._credits += 1
            assert self._credits <= self._limit, f"{self._name}: the receiver invented a credit"
        crediting = self._owed > 0 and self._held < self._capacity
        self._owed -= crediting
        if crediting != self._crediting:
            self._tx["credit"].value = self._crediting = crediting
        sending = self._credits > 0 and self._send()
        if sending != self._sending:
            self._rx["valid"].value = self._sending = sending

    def _receive(self, flit: int) -> None:
        self._owed += 1
        self._held += 1
        self.flits += 1
        assert self._owed <= self._limit, f"{self._name}: a flit was sent without a credit"
        cover("sender out of credits", self._owed == self._limit)
        if self._arriving is None:
            self._arriving = _Packet(delay=self._latency - 1 + random.randint(0, self._jitter))
            self._packets.append(self._arriving)
        self._arriving.flits.append((self._clock.cycle + self._arriving.delay, flit))
        if flit >> self._last_bit & 1:
            self._arriving = None

    def _is_due(self, packet: _Packet) -> bool:
        return bool(packet.flits) and packet.flits[0][0] <= self._clock.cycle

    def _send(self) -> bool:
        if self._leaving is None:
            for place, packet in enumerate(self._packets):
                if self._is_due(packet):
                    self._leaving = self._packets.pop(place)
                    self.overtakes += place > 0
                    cover("packet overtaken", place)
                    break
        if self._leaving is None or not self._is_due(self._leaving):
            return False
        _, flit = self._leaving.flits.popleft()
        self._rx["flit"].value = flit
        self._credits -= 1
        self._held -= 1
        if flit >> self._last_bit & 1:
            self._leaving = None
        return True


class WindowModel:
    """Serves the window ports named in ``read`` and ``write``, which are those of one die."""

    def __init__(
        self,
        clock: BenchClock,
        data_bytes: int,
        spaces: Mapping[Space, SparseMemory],
        *,
        die: int = 0,
        read: Sequence[str],
        write: str,
        stall: float = 0.0,
    ) -> None:
        self._spaces, self._origin = spaces, die << DIE_ADDRESS_BIT
        self._size = data_bytes
        self._reads = _request_codec(WindowReadPort(data_bytes))
        self._writes = _request_codec(WindowWritePort(data_bytes))
        for name in read:
            self._serve_reads(clock, name, stall)
        StreamSink(clock, f"{write}__request", stall, self._write)

    def _serve_reads(self, clock: BenchClock, name: str, stall: float) -> None:
        responses = StreamSource(clock, f"{name}__response", stall)

        def answer(payload: int) -> None:
            request = self._reads.unpack(payload)
            address = self._origin + request.beat * self._size
            beat = self._spaces[request.space].read(address, self._size)
            responses.send(int.from_bytes(beat, "little"))

        StreamSink(clock, f"{name}__request", stall, answer)

    def _write(self, payload: int) -> None:
        request = self._writes.unpack(payload)
        space, address = self._spaces[request.space], self._origin + request.beat * self._size
        old, new = space.read(address, self._size), request.data.to_bytes(self._size, "little")
        space.write(
            address, bytes((new if request.strobe >> i & 1 else old)[i] for i in range(self._size))
        )


def _request_codec(port: WindowReadPort | WindowWritePort) -> Codec:
    return Codec(port.members["request"].signature.members["payload"].shape)
