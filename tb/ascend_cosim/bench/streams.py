"""Drivers for Amaranth streams. Payloads are integers: pack them with a ``Codec``.

A stream is named by its path, as in the Verilog: ``"doorbell"``, ``"transfers__request"``.
Randomness comes from ``random``, which cocotb seeds.
"""

import random
from collections import deque
from collections.abc import Callable
from typing import Any

from .clock import BenchClock

__all__ = ["StreamSink", "StreamSource"]


class _StreamPins:
    def __init__(self, clock: BenchClock, name: str) -> None:
        self.name = name
        self._clock = clock
        self._valid = clock.dut[f"{name}__valid"]
        self._payload = clock.dut[f"{name}__payload"]
        self._ready: Any = getattr(clock.dut, f"{name}__ready", None)  # None if always ready.


class StreamSource(_StreamPins):
    """Offers what it is sent, in order, pausing between items with probability ``idle``.

    ``on_item`` is called with each payload at the edge that transfers it.
    """

    def __init__(
        self,
        clock: BenchClock,
        name: str,
        idle: float = 0.0,
        on_item: Callable[[int], None] | None = None,
    ) -> None:
        super().__init__(clock, name)
        self.idle = idle
        self.on_item = on_item
        self.pending: deque[int] = deque()
        """Payloads that have not been transferred yet."""
        self._offering = False
        clock.attach(self)

    def send(self, *payloads: int) -> None:
        self.pending.extend(payloads)

    async def drained(self, limit: int = 100_000) -> None:
        await self._clock.until(lambda: not self.pending, limit, f"{self.name} to be accepted")

    def reset(self) -> None:
        self.pending.clear()
        self._offering = False
        self._valid.value = 0

    def tick(self) -> None:
        was_offering = self._offering
        if was_offering:
            if self._ready is not None and not self._ready.value:
                return
            payload = self.pending.popleft()
            if self.on_item:
                self.on_item(payload)
        self._offering = bool(self.pending) and not (self.idle and random.random() < self.idle)
        if self._offering:
            self._payload.value = self.pending[0]
        if self._offering != was_offering:
            self._valid.value = self._offering


class StreamSink(_StreamPins):
    """Takes payloads, stalling with probability ``stall``, and asserts the stream rules.

    Each payload goes to ``on_item``, or without one to ``items``. An offer must hold, unchanged,
    until it is taken, and must have no X in it.
    """

    def __init__(
        self,
        clock: BenchClock,
        name: str,
        stall: float = 0.0,
        on_item: Callable[[int], None] | None = None,
    ) -> None:
        super().__init__(clock, name)
        self.stall = stall
        self.items: deque[int] = deque()
        self.on_item = on_item or self.items.append
        self._accepting = True
        self._refused: int | None = None
        clock.attach(self)

    async def receive(self, limit: int = 100_000) -> int:
        if not self.items:
            await self._clock.until(lambda: self.items, limit, f"an item on {self.name}")
        return self.items.popleft()

    def reset(self) -> None:
        self.items.clear()
        self._refused = None
        self._accepting = self._ready is None
        if self._ready is not None:
            self._ready.value = 0

    def tick(self) -> None:
        if self._valid.value:
            bits = self._payload.value
            assert bits.is_resolvable, f"{self.name}: X or Z in a valid payload: {bits}"
            payload = int(bits)
            assert self._refused in (None, payload), f"{self.name}: payload changed while stalled"
            self._refused = None if self._accepting else payload
            if self._accepting:
                self.on_item(payload)
        else:
            assert self._refused is None, f"{self.name}: valid fell before the transfer"
        if self._ready is not None:
            accepting = not (self.stall and random.random() < self.stall)
            if accepting != self._accepting:
                self._ready.value = self._accepting = accepting
