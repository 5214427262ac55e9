"""HCCL's group routines: move any number of bytes through the buffers, on many engines at once.

The host cuts a size up with ``cal_go_size``, and passes the four words as launch arguments. A main
group then moves whole rounds of ``loop_count`` slices, and a tail group the rest. As the vendor's
do, the routines leave the addresses that they were given advanced.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from numpy.typing import DTypeLike

from ascend_hdl.formats.ccu import BUFFER_BYTES, MAX_FOLD_INPUTS, MAX_LOCAL_BUFFER_BYTES, TOKEN

from .assembler import BuildError, current, whole
from .control import if_
from .loops import (
    MAX_CLONES,
    MAX_ITERATIONS,
    Loop,
    get_loop_param,
    get_offset_param,
    get_parallel_param,
    loop_group,
)
from .operands import Array, Buffer, Event, LocalAddr, RemoteAddr, Variable, expect, load_args
from .reduction import BufferReduction, ReduceOp
from .sync import Channel, event_wait
from .transfers import local_copy, read, reduce_buffers, write

__all__ = [
    "LOCAL_COPY",
    "GoSize",
    "LoopGroupConfig",
    "cal_go_size",
    "group_broadcast",
    "group_copy",
    "group_local_reduce",
    "group_reduce",
]

BUFFERS_PER_LOOP = 8
EVENT_BITS = 16

Memory = LocalAddr | RemoteAddr


@dataclass(frozen=True)
class LoopGroupConfig:
    """``loop_count`` engines each move ``mem_slice`` bytes at a time, and hold 8 buffers each."""

    loop_count: int = 128
    mem_slice: int = BUFFER_BYTES

    def __post_init__(self) -> None:
        whole("loop_count", self.loop_count, 2, MAX_CLONES + 1)
        whole("mem_slice", self.mem_slice, 1, MAX_LOCAL_BUFFER_BYTES)


DEFAULT = LoopGroupConfig()
LOCAL_COPY = LoopGroupConfig(loop_count=8, mem_slice=MAX_LOCAL_BUFFER_BYTES)
"""What HCCL gives ``group_copy``."""


def cal_go_size(size: int, config: LoopGroupConfig = DEFAULT) -> tuple[int, int, int, int]:
    """The launch arguments that a ``GoSize`` with the same ``config`` loads, for ``size`` bytes."""
    round_bytes = config.loop_count * config.mem_slice
    size = whole("size", size, 0, (MAX_ITERATIONS + 1) * round_bytes)
    rounds = min(size // round_bytes, MAX_ITERATIONS)
    slices = min((size - rounds * round_bytes) // config.mem_slice, config.loop_count - 1)
    piece = size - rounds * round_bytes - slices * config.mem_slice
    if slices and piece:
        tail = get_parallel_param(slices - 1, 1, 2), piece
    elif slices:
        tail = get_parallel_param(slices - 1, 0, 1), config.mem_slice
    elif piece:
        tail = get_parallel_param(0, 0, 1), piece
    else:
        tail = 0, 0
    return rounds * round_bytes, rounds, *tail


@dataclass(frozen=True, eq=False)
class GoSize:
    """A size inside a kernel: the four words of ``cal_go_size``."""

    addr_offset: Variable
    loop_param: Variable
    parallel_param: Variable
    residual: Variable
    config: LoopGroupConfig = DEFAULT

    @classmethod
    def from_args(cls, config: LoopGroupConfig = DEFAULT) -> "GoSize":
        """Load the next four launch arguments."""
        addr_offset, loop_param, parallel_param, residual = load_args(4)
        return cls(addr_offset, loop_param, parallel_param, residual, config)


class _Slice(NamedTuple):
    """What one loop body works with."""

    sources: list[Memory]
    targets: list[Memory]
    length: Variable
    out_length: Variable
    buffers: list[Buffer]
    event: Event


class _Routine:
    """Two loops with the same body, and the main and tail groups that run them."""

    def __init__(
        self,
        sources: Sequence[Memory],
        targets: Sequence[Memory],
        size: GoSize,
        body: Callable[[_Slice], None],
        expansion: int | None = None,
    ) -> None:
        """``expansion`` is how much a reduction widens its data. Copies have none."""
        current().refuse_in_loop("a group routine")
        self._sources, self._targets = sources, targets
        self._size = expect("size", size, GoSize)
        self._expansion = expansion
        self._tokens = [place.token for place in targets]
        count = size.config.loop_count
        events, buffers = current().once(
            (_Routine, count),
            lambda: (Array(Event, count), Array(Buffer, count * BUFFERS_PER_LOOP)),
        )
        self._words = [Variable(), Variable()]
        self._slices: list[_Slice] = []
        self._loops: list[Loop] = []
        for index, word in enumerate(self._words):
            length = Variable()
            piece = _Slice(
                [type(place)() for place in sources],
                [type(place)() for place in targets],
                length,
                length if expansion is None else Variable(),
                buffers[index * BUFFERS_PER_LOOP : (index + 1) * BUFFERS_PER_LOOP],
                events[index],
            )
            with Loop(word) as loop:
                body(piece)
            self._slices.append(piece)
            self._loops.append(loop)

    def run(self) -> None:
        if self._expansion is not None and self._expansion > 1:
            # This field of the token makes the loop offsets of its address as much wider.
            wider = Variable(TOKEN.pack(expansion=self._expansion.bit_length() - 1))
            wider += self._tokens[0]
            self._tokens = [wider]
        with if_(self._size.loop_param != 0):
            self._main_group()
        with if_(self._size.parallel_param != 0):
            self._tail_group()

    def _main_group(self) -> None:
        config = self._size.config
        word = Variable(get_loop_param(config.loop_count * config.mem_slice, 0))
        word += self._size.loop_param
        self._aim(0, *self._whole_slice())
        parallel = Variable(get_parallel_param(config.loop_count - 1, 0, 1))
        self._start(parallel, [word])

    def _tail_group(self) -> None:
        """The short piece comes first, and the whole slices after it."""
        size = self._size
        self._advance(size.addr_offset)
        out_residual = size.residual
        if self._expansion is not None:
            out_residual = Variable(0)
            for _ in range(self._expansion):
                out_residual += size.residual
        self._aim(0, size.residual, out_residual)
        self._advance(size.residual)
        self._aim(1, *self._whole_slice())
        self._start(size.parallel_param, [Variable(get_loop_param(0, 1)) for _ in self._loops])

    def _whole_slice(self) -> tuple[Variable, Variable]:
        mem_slice = self._size.config.mem_slice
        length = Variable(mem_slice)
        return length, length if self._expansion is None else Variable(mem_slice * self._expansion)

    def _advance(self, distance: Variable) -> None:
        for place in [*self._sources, *list(self._targets) * (self._expansion or 1)]:
            place.addr += distance

    def _aim(self, index: int, length: Variable, out_length: Variable) -> None:
        piece = self._slices[index]
        for own, given in zip(piece.sources, self._sources, strict=True):
            own.addr, own.token = given.addr, given.token
        for own, given, token in zip(piece.targets, self._targets, self._tokens, strict=True):
            own.addr, own.token = given.addr, token
        piece.length.set(length)
        if self._expansion is not None:
            piece.out_length.set(out_length)

    def _start(self, parallel: Variable, words: list[Variable]) -> None:
        config = self._size.config
        offsets = Variable(get_offset_param(config.mem_slice, BUFFERS_PER_LOOP, 1))
        for own, word in zip(self._words, words, strict=False):
            own.set(word)
        loops = self._loops[: len(words)]
        loop_group(loops, parallel=parallel, offsets=offsets, max_loop_num=config.loop_count)


def _ends(
    channels: Sequence[Channel], remote: Sequence[RemoteAddr], local: LocalAddr | None
) -> tuple[list[Channel | None], list[Memory]]:
    """The places on one side of a routine, the peers' first, and the channel to each."""
    if len(channels) != len(remote):
        raise BuildError(f"there are {len(channels)} channels, but {len(remote)} remote addresses")
    routes: list[Channel | None] = [expect("each channel", each, Channel) for each in channels]
    places: list[Memory] = [expect("each remote address", each, RemoteAddr) for each in remote]
    if local is not None:
        routes.append(None)
        places.append(expect("the local address", local, LocalAddr))
    return routes, places


def _require_one_buffer(size: GoSize) -> None:
    if expect("size", size, GoSize).config.mem_slice > BUFFER_BYTES:
        raise BuildError(f"only group_copy takes a mem_slice above {BUFFER_BYTES}")


def group_broadcast(
    channels: Sequence[Channel],
    local_dst: LocalAddr | None,
    dst: Sequence[RemoteAddr],
    src: LocalAddr,
    size: GoSize,
) -> None:
    """Copy ``src`` to each peer's ``dst``, and to ``local_dst`` unless that is ``None``."""
    routes, targets = _ends(channels, dst, local_dst)
    whole("the number of destinations, at one event bit each,", len(targets), 1, EVENT_BITS)
    if channels:
        _require_one_buffer(size)

    # As in HCCL, the local destination is set up first and written last.
    turn = int(local_dst is not None)

    def body(piece: _Slice) -> None:
        buffer, event = piece.buffers[0], piece.event
        _fetch(None, buffer, piece.sources[0], piece, 1)
        event_wait(event)
        places = piece.targets[turn:] + piece.targets[:turn]
        for bit, (route, target) in enumerate(zip(routes, places, strict=True)):
            if isinstance(target, LocalAddr):
                local_copy(target, buffer, piece.length, event, 1 << bit)
            elif route is not None:
                write(route, target, buffer, piece.length, event, 1 << bit)
        event_wait(event, (1 << len(routes)) - 1)

    targets = targets[len(dst) :] + targets[: len(dst)]
    _Routine([expect("src", src, LocalAddr)], targets, size, body).run()


def group_copy(dst: LocalAddr, src: LocalAddr, size: GoSize) -> None:
    """Copy within this PE."""
    group_broadcast([], expect("dst", dst, LocalAddr), [], src, size)


def group_reduce(
    channels: Sequence[Channel],
    dst: LocalAddr,
    src: Sequence[RemoteAddr],
    local_src: LocalAddr | None,
    size: GoSize,
    dtype: DTypeLike,
    out_dtype: DTypeLike | None,
    op: ReduceOp | str,
) -> None:
    """Fold each peer's ``src``, and then ``local_src`` unless that is ``None``, into ``dst``.

    ``size`` counts input bytes. More than 8 inputs are folded in stages, each rounded to ``dtype``.
    """
    _reduce(*_ends(channels, src, local_src), dst, size, dtype, out_dtype, op)


def group_local_reduce(
    dst: LocalAddr,
    src: Sequence[LocalAddr],
    size: GoSize,
    dtype: DTypeLike,
    out_dtype: DTypeLike | None,
    op: ReduceOp | str,
) -> None:
    """``group_reduce`` of inputs that are all in this PE's memory."""
    sources = [expect("each source", each, LocalAddr) for each in src]
    _reduce([None] * len(sources), sources, dst, size, dtype, out_dtype, op)


def _fetch(route: Channel | None, buffer: Buffer, source: Memory, piece: _Slice, mask: int) -> None:
    if isinstance(source, LocalAddr):
        local_copy(buffer, source, piece.length, piece.event, mask)
    elif route is not None:
        read(route, buffer, source, piece.length, piece.event, mask)


def _reduce(
    routes: Sequence[Channel | None],
    sources: Sequence[Memory],
    dst: LocalAddr,
    size: GoSize,
    dtype: DTypeLike,
    out_dtype: DTypeLike | None,
    op: ReduceOp | str,
) -> None:
    _require_one_buffer(size)
    expansion = BufferReduction.of(dtype, out_dtype, op).expansion
    if expansion > 1:
        whole("the number of inputs of a sum that widens", len(sources), 2, MAX_FOLD_INPUTS)
    elif not sources:
        raise BuildError("a reduction needs at least one input")

    def body(piece: _Slice) -> None:
        waiting = list(zip(routes, piece.sources, strict=True))
        held = 0  # After the first stage, buffer 0 holds the result so far.
        while waiting:
            stage, waiting = waiting[: MAX_FOLD_INPUTS - held], waiting[MAX_FOLD_INPUTS - held :]
            for bit, (route, source) in enumerate(stage):
                _fetch(route, piece.buffers[held + bit], source, piece, 1 << bit)
            event_wait(piece.event, (1 << len(stage)) - 1)
            if (count := held + len(stage)) > 1:
                reduce_buffers(
                    piece.buffers, count, dtype, out_dtype, op, piece.length, piece.event
                )
                event_wait(piece.event)
            held = 1
        target = expect("dst", piece.targets[0], LocalAddr)
        local_copy(target, piece.buffers[0], piece.out_length, piece.event)
        event_wait(piece.event)

    _Routine(sources, [expect("dst", dst, LocalAddr)], size, body, expansion).run()
