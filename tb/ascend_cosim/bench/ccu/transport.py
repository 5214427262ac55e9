"""A model of the transport around some CCUs, which completes their transfers out of order."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from amaranth.lib import data

from ascend_hdl.formats.codec import Codec
from ascend_hdl.formats.transfer import (
    Completion,
    DataType,
    Guard,
    Operation,
    ReduceOp,
    RegisterWrite,
    RemoteRegisterWrite,
    Space,
    Status,
    Transfer,
)
from ascend_hdl.lib.interfaces import WindowReadPort, WindowWritePort

from ..clock import BenchClock
from ..reduce import NUMPY_TYPES, reduce_bytes
from ..streams import StreamSink, StreamSource
from .case import Rank

__all__ = ["ModelTransport", "request_codec"]

_TRANSFER, _COMPLETION, _REGISTER = Codec(Transfer), Codec(Completion), Codec(RemoteRegisterWrite)

_Job = Iterator[None]
"""Yields to let a cycle pass."""


class _Refused(Exception):
    pass


class _Place(NamedTuple):
    pe: int
    space: Space
    offset: int
    memory: bytearray | None = None


def request_codec(port: Any) -> Codec:
    """The codec that packs the requests of a window port with this signature."""
    request = port.members["request"].signature
    return Codec(data.Layout.cast(request.members["payload"].shape))


class _Pins:
    """One CCU's streams towards the transport."""

    def __init__(
        self, clock: BenchClock, prefix: str, stall: float, on_request: Callable[[str, int], None]
    ) -> None:
        def source(name: str) -> StreamSource:
            return StreamSource(clock, prefix + name, idle=stall)

        self.requests = {
            port: StreamSink(clock, f"{prefix}{port}__request", stall, partial(on_request, port))
            for port in ("remote", "local")
        }
        self.completions = {port: source(f"{port}__completion") for port in self.requests}
        self.reads = {name: source(f"{name}_window__request") for name in ("source", "serve")}
        self.readers: dict[str, deque[list[int]]] = {name: deque() for name in self.reads}
        for name, readers in self.readers.items():
            answer = partial(self._answer, readers)
            StreamSink(clock, f"{prefix}{name}_window__response", on_item=answer)
        self.sink, self.registers = source("sink_window__request"), source("register_writes")

    @staticmethod
    def _answer(readers: deque[list[int]], beat: int) -> None:
        readers.popleft().append(beat)


class ModelTransport:
    """Serves the CCUs whose pins start with ``prefixes``, from the regions of ``ranks``.

    Each is the PE of its place in the list. A transfer waits up to ``delay`` cycles before it
    starts, and again before it completes.
    """

    def __init__(
        self,
        clock: BenchClock,
        prefixes: Sequence[str],
        data_bytes: int,
        *,
        stall: float = 0.0,
        delay: int = 20,
    ) -> None:
        self.ranks: Sequence[Rank] = ()
        self.delay = delay
        self.pins = [
            _Pins(clock, prefix, stall, partial(self._accept, pe))
            for pe, prefix in enumerate(prefixes)
        ]
        self.overtakes = 0
        """How many transfers completed before an earlier one of their port."""
        self._data_bytes = data_bytes
        self._read_codec = request_codec(WindowReadPort(data_bytes))
        self._write_codec = request_codec(WindowWritePort(data_bytes))
        self._jobs: dict[tuple[int, str, int], _Job] = {}
        clock.attach(self)

    @property
    def idle(self) -> bool:
        return not self._jobs

    def reset(self) -> None:
        self._jobs.clear()
        for pins in self.pins:
            for readers in pins.readers.values():
                readers.clear()

    def tick(self) -> None:
        for key, job in list(self._jobs.items()):
            if next(job, True):
                self.overtakes += key != next(each for each in self._jobs if each[:2] == key[:2])
                del self._jobs[key]

    def _accept(self, pe: int, port: str, payload: int) -> None:
        transfer = _TRANSFER.unpack(payload)
        assert (pe, port, transfer.id) not in self._jobs, f"id {transfer.id} is in flight"
        if port == "local":
            assert (transfer.operation, transfer.peer) == (Operation.READ, pe)
        self._jobs[pe, port, transfer.id] = self._serve(pe, port, transfer)

    def _pause(self) -> _Job:
        for _ in range(random.randint(0, self.delay)):
            yield

    @staticmethod
    def _deliver(source: StreamSource, *payloads: int) -> _Job:
        source.send(*payloads)
        while any(payload is payloads[-1] for payload in source.pending):
            yield

    def _serve(self, pe: int, port: str, transfer: Any) -> _Job:
        yield from self._pause()
        status = Status.OK
        if transfer.operation == Operation.REGISTER:
            write = {f"write_{n}": getattr(transfer, f"register_{n}") for n, _ in RegisterWrite}
            payload = _REGISTER.pack(source=pe, id=transfer.id, **write)
            yield from self._deliver(self.pins[transfer.peer].registers, payload)
        else:
            try:
                yield from self._copy(pe, transfer)
            except _Refused as refusal:
                (status,) = refusal.args
        yield from self._pause()
        completion = _COMPLETION.pack(id=transfer.id, status=status)
        yield from self._deliver(self.pins[pe].completions[port], completion)

    def _copy(self, pe: int, transfer: Any) -> _Job:
        length, dtype = transfer.length, DataType(transfer.reduce_dtype)
        if transfer.reduce_op and length % NUMPY_TYPES[dtype].itemsize:
            raise _Refused(Status.UNSUPPORTED)
        local = self._locate(pe, transfer, "local")
        remote = self._locate(transfer.peer, transfer, "remote")
        writes = transfer.operation == Operation.WRITE
        source, destination = (local, remote) if writes else (remote, local)
        moved = bytearray()
        yield from self._read(source, length, "source" if writes else "serve", moved)
        if destination.memory is None:
            yield from self._write(destination, bytes(moved))
        else:
            span = slice(destination.offset, destination.offset + length)
            old, op = bytes(destination.memory[span]), ReduceOp(transfer.reduce_op)
            destination.memory[span] = reduce_bytes(op, dtype, old, bytes(moved))

    def _locate(self, pe: int, transfer: Any, side: str) -> _Place:
        space, address, guard, value, token_id = (
            getattr(transfer, f"{side}_{name}")
            for name in ("space", "address", "guard", "token_value", "token_id")
        )
        if space == Space.BUFFER:
            return _Place(pe, Space.BUFFER, address)
        assert space == Space.MEMORY and guard != Guard.NONE
        token = token_id << 32 | value if guard == Guard.TOKEN else None
        region = self.ranks[pe].region_of(address, transfer.length, token)
        if region is None:
            raise _Refused(Status[f"{side.upper()}_DENIED"])
        if region.is_xn_window:
            return _Place(pe, Space.XN, address - region.base)
        if region.data is None:
            raise _Refused(Status[f"{side.upper()}_UNMAPPED"])
        return _Place(pe, Space.MEMORY, address - region.base, region.data)

    def _beats(self, place: _Place, length: int) -> range:
        size = self._data_bytes
        return range(place.offset // size, (place.offset + length - 1) // size + 1)

    def _read(self, place: _Place, length: int, window: str, into: bytearray) -> _Job:
        if place.memory is not None:
            into += place.memory[place.offset : place.offset + length]
            return
        pins, beats = self.pins[place.pe], self._beats(place, length)
        answers: list[int] = []
        for beat in beats:
            pins.reads[window].send(self._read_codec.pack(space=place.space, beat=beat))
            pins.readers[window].append(answers)
        while len(answers) < len(beats):
            yield
        whole = b"".join(answer.to_bytes(self._data_bytes, "little") for answer in answers)
        into += whole[place.offset % self._data_bytes :][:length]

    def _write(self, place: _Place, moved: bytes) -> _Job:
        size = self._data_bytes
        skip = place.offset % size
        padded = random.randbytes(skip) + moved + random.randbytes(size)
        strobes = (1 << len(moved)) - 1 << skip
        requests = [
            self._write_codec.pack(
                space=place.space,
                beat=beat,
                data=int.from_bytes(padded[index * size :][:size], "little"),
                strobe=strobes >> index * size & (1 << size) - 1,
            )
            for index, beat in enumerate(self._beats(place, len(moved)))
        ]
        yield from self._deliver(self.pins[place.pe].sink, *requests)
