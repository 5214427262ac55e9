"""Monitors for a cocotb test of the whole system. Each watches until its test ends."""

from collections.abc import AsyncIterator
from types import SimpleNamespace
from typing import Any

import cocotb
from cocotb.triggers import Event

from ascend_hdl.formats.packet import Header, PacketKind
from ascend_models.base.errors import UsageError

from .sim.dut import SystemHandle
from .sim.streams import Stream, decoded

__all__ = ["LinkMonitor", "StreamMonitor"]

_BODIES = {PacketKind.REGISTER: "register", PacketKind.ACK: "ack", PacketKind.DATA: "none"}


class StreamMonitor:
    """Records each transaction on a stream, such as ``(dut.pe0.udma, "doorbell")``.

    A record has ``cycle``, and an attribute for each field of the payload; nested names are joined
    by ``_``, and a code is a member of its enum. A stream inside a unit needs its ``layout``, or
    the record has only the bits, as ``value``. ``async for`` yields the records as they come.
    """

    def __init__(self, unit: Any, name: str, layout: Any = None) -> None:
        self.records: list[Any] = []
        """All so far."""
        self._dut: Any = cocotb.top
        if not isinstance(self._dut, SystemHandle):
            raise UsageError("a monitor needs a test that `ascend-cosim test` has started")
        stream = _stream(self._dut, unit, name.replace(".", "__"))
        self._shape = stream.shape if layout is None else layout
        self._moves = [unit[pin] for pin in stream.moves]
        self._payload = unit[stream.payload] if stream.payload else None
        self._added, self._received = Event(), 0
        cocotb.start_soon(self._watch())

    async def receive(self) -> Any:
        """The oldest record that this method has not returned yet, once there is one."""
        while self._received == len(self.records):
            self._added.clear()
            await self._added.wait()
        self._received += 1
        return self.records[self._received - 1]

    async def __aiter__(self) -> AsyncIterator[Any]:
        while True:
            yield await self.receive()

    async def _watch(self) -> None:
        edge, cycle, valid = self._dut.settled.rising_edge, self._dut.cycle, self._moves[0]
        while True:
            if valid.value != 1:  # Most streams are idle in most cycles.
                await valid.value_change
            await edge
            if all(pin.value == 1 for pin in self._moves) and (now := int(cycle.value)):
                self._take(now, 0 if self._payload is None else int(self._payload.value))

    def _take(self, cycle: int, bits: int) -> None:
        self._add(cycle=cycle, **decoded(self._shape, bits))

    def _add(self, /, **fields: Any) -> None:
        self.records.append(SimpleNamespace(**fields))
        self._added.set()


class LinkMonitor(StreamMonitor):
    """Records each packet on a link, such as ``(dut.pe0.transport, "request_tx")``, as it ends.

    A record has the fields of the header for its ``kind``, its ``payload`` as bytes, whether it is
    ``poisoned``, the ``cycle`` of its first flit and the ``last_cycle``.
    """

    def __init__(self, unit: Any, name: str) -> None:
        super().__init__(unit, name)
        if "poison" not in decoded(self._shape, 0):
            raise UsageError(f"{name} is no link; watch it with a StreamMonitor")
        self._flits: list[Any] = []
        self._flit_bytes = self._shape["data"].width // 8

    def _take(self, cycle: int, bits: int) -> None:
        if self._flits and cycle < self._flits[-1].cycle:  # A new run has begun.
            self._flits = []
        self._flits.append(SimpleNamespace(cycle=cycle, **decoded(self._shape, bits)))
        if not self._flits[-1].last:
            return
        (first, *rest), self._flits = self._flits, []
        header = decoded(Header, first.data)
        body = f"body_{_BODIES.get(header['kind'], 'access')}_"
        fields = {key.removeprefix(body): value for key, value in header.items()}
        payload = b"".join(flit.data.to_bytes(self._flit_bytes, "little") for flit in rest)
        self._add(
            cycle=first.cycle,
            last_cycle=cycle,
            **{key: value for key, value in fields.items() if not key.startswith("body_")},
            poisoned=any(flit.poison for flit in (first, *rest)),
            payload=payload[: header["length"]],
        )


def _stream(dut: SystemHandle, unit: Any, name: str) -> Stream:
    known = dut.streams(unit) or {}
    if name in known:
        return known[name]
    valid, ready, payload = (f"{name}__{role}" for role in ("valid", "ready", "payload"))
    if not hasattr(unit, valid):
        choices = f"; choose from {', '.join(known)}" * bool(known)
        raise UsageError(f"{unit} has no stream {name!r}{choices}")
    if not hasattr(unit, payload):
        return Stream(name, False, valid, ready if hasattr(unit, ready) else None, None, 0)
    bits = len(unit[payload])
    return Stream(name, False, valid, ready if hasattr(unit, ready) else None, payload, bits)
