"""One timeline for the models' callbacks and the RTL."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from ascend_hdl.formats.port import Port, PortKind

from ..base.origin import Origin
from ..hardware import Accepted, Hardware, HardwareEvent, Record
from .choices import Choices
from .critical_path import START, CriticalPath, Trail

__all__ = ["Scheduler"]

_Entry = tuple[int, int, Callable[[], object], Trail]


class Scheduler:
    """Runs callbacks in order of cycle, and advances the RTL between them while it has work."""

    def __init__(self, hardware: Hardware, limit: int, choices: Choices) -> None:
        self.now = 0
        self._event_cycle: int | None = None
        self.limit = limit
        self.stopped = False
        self.on_written: Callable[[int, int], None] = lambda pe, line: None
        self._hardware = hardware
        self._choices = choices
        self.holds_back = choices.lateness is not None
        """Whether ``late`` wants to hear of each step."""
        self._rtl_active = not hardware.idle
        self._heap: list[_Entry] = []
        self.path = CriticalPath()
        self._commanded: dict[tuple[int, str, int], Trail] = {}
        """By PE, unit and instance, the trail of its last command, which its replies follow."""
        self.on_advance: Callable[[int], None] | None = None
        """Called when the RTL has run, with the cycle from which it did."""
        self._order = itertools.count(1)
        self._handlers: dict[Port, list[Callable[[Record], None]]] = defaultdict(list)
        self._is_passive: dict[Port, bool] = {}
        self._tickets: dict[int, Callable[[], None]] = {}

    @property
    def is_idle(self) -> bool:
        """Whether nothing more will happen, unless the present callback starts it."""
        return not (self._heap or self._rtl_active)

    @property
    def rtl_is_active(self) -> bool:
        return self._rtl_active

    def moment(self) -> int:
        """When the present action happens. Trace records are handled in batches, after the fact."""
        return self.now if self._event_cycle is None else self._event_cycle

    def at(self, cycle: int, callback: Callable[[], object]) -> None:
        """Call back at ``cycle``, which must not be past. Ties go by arrival, or by a choice."""
        heapq.heappush(self._heap, (cycle, next(self._order), callback, self.path.trail))

    def after(self, cycles: int, callback: Callable[[], object]) -> None:
        heapq.heappush(
            self._heap, (self.now + cycles, next(self._order), callback, self.path.trail)
        )

    def follow(self, trail: Trail, callback: Callable[[], object]) -> None:
        """Call back in this cycle, as the sequel of ``trail`` and not of the running callback."""
        heapq.heappush(self._heap, (self.now, next(self._order), callback, trail))

    def late(self, pe: int, actor: str, origin: Origin) -> int:
        """The cycles by which this run holds an actor's next step back. The limit moves with it."""
        lateness = self._choices.lateness
        cycles = lateness.step(pe, actor, origin) if lateness else 0
        self.limit += cycles
        return cycles

    def stop(self) -> None:
        """End the run once the present callback returns."""
        self.stopped = True

    def skip_to(self, cycle: int, otherwise: Callable[[], object]) -> bool:
        """Move on to ``cycle`` at once, if nothing can happen until then. If not, call back."""
        heap = self._heap
        if self._rtl_active or (heap and heap[0][0] <= cycle) or cycle > self.limit:
            heapq.heappush(heap, (cycle, next(self._order), otherwise, self.path.trail))
            return False
        self.now = cycle
        return True

    def send(
        self, pe: int, port: Port, payload: int, accepted: Callable[[], None] | None = None
    ) -> None:
        if not self._rtl_active:
            if self._hardware.now < self.now:
                self._deliver(self._hardware.advance(self.now))
            self._rtl_active = True
        self._commanded[pe, port.unit, port.instance] = self.path.trail
        ticket = 0
        if accepted is not None:
            ticket = next(self._order) & 0x3FFF_FFFF or 1 << 30
            self._tickets[ticket] = accepted
        self._hardware.send(pe, port, payload, ticket)

    def on_record(
        self, port: Port, handler: Callable[[Record], None], passive: bool = False
    ) -> None:
        """Hand every PE's records of this port to ``handler``, which must not block.

        A ``passive`` one uses no memory, gives no command and schedules nothing. So it can run on
        another thread, while the RTL goes on.
        """
        if port.kind is PortKind.TRACE and port not in self._handlers:
            self._hardware.subscribe(port)
        self._handlers[port].append(handler)
        self._is_passive[port] = passive and self._is_passive.get(port, True)

    def run(self) -> bool:
        """Run until nothing is left to do. Returns ``False`` if a limit comes first."""
        heap, path = self._heap, self.path
        reorders = self._choices.record.reorders
        while (heap or self._rtl_active) and not self.stopped:
            due = heap[0][0] if heap else self.limit + 1
            if self._rtl_active and self.now < min(due, self.limit):
                self._advance(min(due, self.limit))
            elif due > self.limit:
                self.now = self.limit
                return False
            else:
                self.now, _, callback, path.trail = (
                    self._pick() if reorders else heapq.heappop(heap)
                )
                callback()
        return not self.stopped

    def _advance(self, until: int) -> None:
        """Run the RTL until ``until``, or until it has an event that the models may act on."""
        hardware, is_passive = self._hardware, self._is_passive.get
        events = hardware.advance(until)
        while True:
            began, self.now = self.now, hardware.now
            if self.on_advance:
                self.on_advance(began)
            self._rtl_active = not hardware.idle
            if not (
                self._rtl_active
                and self.now < until
                and all(isinstance(each, Record) and is_passive(each.port) for each in events)
            ):
                break
            events = hardware.advance(until, partial(self._deliver, events))
        self._deliver(events)

    def _pick(self) -> _Entry:
        """Take any one of the callbacks that are due first."""
        heap = self._heap
        ready = [heapq.heappop(heap)]
        while heap and heap[0][0] == ready[0][0]:
            ready.append(heapq.heappop(heap))
        chosen = ready.pop(self._choices.pick("the next step", ready) if len(ready) > 1 else 0)
        for entry in ready:
            heapq.heappush(heap, entry)
        return chosen

    def _deliver(self, events: list[HardwareEvent]) -> None:
        path, own_trail = self.path, self.path.trail
        for event in events:
            self._event_cycle = event.cycle
            if isinstance(event, Record):
                port = event.port
                path.trail = self._commanded.get((event.pe, port.unit, port.instance), START)
                for handler in self._handlers.get(port, ()):
                    handler(event)
            elif isinstance(event, Accepted):
                path.trail = START
                self._tickets.pop(event.ticket)()
            else:
                path.trail = path.writer_of(event.pe, event.address)
                self.on_written(event.pe, event.address)
        self._event_cycle, path.trail = None, own_trail
