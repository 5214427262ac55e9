"""The far side of a ``TransferPort``. It moves no data: it answers, late and in any order."""

import heapq
import random
from collections.abc import Callable
from typing import Any

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import Completion, Status, Transfer

from ..clock import BenchClock
from ..streams import StreamSink, StreamSource

__all__ = ["TransportModel"]

_TRANSFER, _COMPLETION = Codec(Transfer), Codec(Completion)


class TransportModel:
    """Completes each transfer after ``delay(transfer)`` cycles, with ``outcome(transfer)``."""

    def __init__(self, clock: BenchClock, name: str, stall: float = 0.0) -> None:
        self.delay: Callable[[Any], int] = lambda _: random.choice((0, 5, random.randrange(60)))
        self.outcome: Callable[[Any], Status] = lambda _: Status.OK
        self.on_request: Callable[[Any], None] = lambda _: None
        self.on_completion: Callable[[Any], None] = lambda _: None
        self.in_flight: set[int] = set()
        self._clock = clock
        self._due: list[tuple[int, int]] = []
        StreamSink(clock, f"{name}__request", stall, self._request)
        self._completions = StreamSource(clock, f"{name}__completion", stall, self._completed)
        clock.attach(self)

    def hurry(self) -> None:
        """Complete what is in flight without further delay."""
        self._due = sorted((0, payload) for _, payload in self._due)

    def reset(self) -> None:
        self.in_flight.clear()
        self._due.clear()

    def tick(self) -> None:
        while self._due and self._due[0][0] <= self._clock.cycle:
            self._completions.send(heapq.heappop(self._due)[1])

    def _request(self, payload: int) -> None:
        transfer = _TRANSFER.unpack(payload)
        assert transfer.id not in self.in_flight, f"transfer id {transfer.id} is in use"
        assert transfer.length, "an empty transfer"
        self.in_flight.add(transfer.id)
        value = random.getrandbits(8 * min(transfer.length, 8))
        completion = _COMPLETION.pack(id=transfer.id, status=self.outcome(transfer), value=value)
        heapq.heappush(self._due, (self._clock.cycle + self.delay(transfer), completion))
        self.on_request(transfer)

    def _completed(self, payload: int) -> None:
        completion = _COMPLETION.unpack(payload)
        self.in_flight.remove(completion.id)
        self.on_completion(completion)
