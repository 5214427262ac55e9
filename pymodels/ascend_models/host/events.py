"""Events, which order streams and time them."""

from __future__ import annotations

from ..base.errors import Fault
from .stream import Marker, Stream, Submitter

__all__ = ["Event", "Latch"]


class Event:
    """What ``acl.create_event`` returns. A wait is for its latest record, as the host sees it."""

    def __init__(self) -> None:
        self.marker: Marker | None = None
        self.refusal_to_wait = ""
        """Why no stream may wait for it, if none may."""
        self.needs_a_record = False
        """Whether a stream's wait is refused before the first record, and is not just empty."""

    def record(self, stream: Stream) -> None:
        self.marker = Marker(stream)

    def cycle_for(self, host: Submitter) -> int:
        """When its latest record was reached."""
        marker = self.marker
        if marker is None or marker.reached is None or not marker.is_known_to(host):
            raise Fault(f"{host.here().call} needs an event that is recorded, and waited for")
        return marker.reached

    def hold(self, stream: Stream) -> None:
        if self.refusal_to_wait:
            raise Fault(self.refusal_to_wait)
        if (marker := self.marker) is not None:
            stream.enqueue("stream_wait_event", lambda: marker.wait(stream))
        elif self.needs_a_record:
            raise Fault("a stream cannot wait for an event from aclrtCreateEvent before its record")


class Latch(Event):
    """An event that is a bit on the device: a record sets it, and it stays set until a reset."""

    def __init__(self) -> None:
        super().__init__()
        self._set_by: Marker | None = None
        self._waiters: list[Stream] = []

    def record(self, stream: Stream) -> None:
        self.marker = marker = Marker(stream)

        def set_bit() -> None:
            self._set_by = self._set_by or marker  # The first record would have ended a wait.
            while self._waiters:
                self._waiters.pop().wake()

        stream.enqueue("marker", set_bit)

    def hold(self, stream: Stream) -> None:
        def wait() -> None:
            while self._set_by is None:
                self._waiters.append(stream)
                stream.suspend_for_any_pe("for an event that is not recorded, or has been reset")
            self._set_by.wait(stream)

        stream.enqueue("stream_wait_event", wait)

    def reset(self, stream: Stream) -> None:
        def clear_bit() -> None:
            self._set_by = None

        stream.enqueue("marker", clear_bit)
