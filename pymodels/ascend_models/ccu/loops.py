"""Hardware loops: bodies that run on loop engines, many copies at once."""

from collections.abc import Sequence
from contextlib import ExitStack
from copy import copy
from functools import partial
from typing import Self

from ascend_hdl.formats.ccu import LOOP_PARAM, OFFSET_PARAM, PARALLEL_PARAM, Opcode

from ..drivers.ccu.resources import Resource
from .assembler import Assembler, Block, BlockKind, BuildError, Label, current, whole
from .control import jump
from .operands import Variable, expect

__all__ = [
    "MAX_CLONES",
    "MAX_ITERATIONS",
    "MAX_STRIDE",
    "Loop",
    "get_loop_param",
    "get_offset_param",
    "get_parallel_param",
    "loop_group",
]

MAX_ITERATIONS = 8191
MAX_STRIDE = (1 << 32) - 1
MAX_CLONES = 127
MAX_LOOPS = 127
MAX_ENGINES = 256


def get_loop_param(addr_offset: int, iter_num: int) -> int:
    """A Loop's word. Leave ``iter_num`` 0 to add the count to it when the kernel runs."""
    return LOOP_PARAM.pack(
        gsaStride=whole("addr_offset", addr_offset, 0, MAX_STRIDE),
        iterNum=whole("iter_num", iter_num, 0, MAX_ITERATIONS),
    )


def get_parallel_param(clone_num: int, clone_loop_offset: int, loop_num: int) -> int:
    """Run ``loop_num`` loops, and ``clone_num`` more copies of those from ``clone_loop_offset``."""
    return PARALLEL_PARAM.pack(
        repeatNum=whole("clone_num", clone_num, 0, MAX_CLONES),
        repeatLoopIndex=whole("clone_loop_offset", clone_loop_offset, 0, MAX_LOOPS),
        totalLoopNum=whole("loop_num", loop_num, 0, MAX_LOOPS),
    )


def get_offset_param(addr_offset: int, buffer_offset: int, event_offset: int) -> int:
    """How far each copy's addresses, buffers and events lie from those of the copy before."""
    return OFFSET_PARAM.pack(
        gsaOffset=whole("addr_offset", addr_offset, 0, MAX_STRIDE),
        msOffset=whole("buffer_offset", buffer_offset, 0, (1 << 11) - 1),
        ckeOffset=whole("event_offset", event_offset, 0, (1 << 10) - 1),
    )


def _config(iterations: int | Variable, addr_offset: int) -> int | Variable:
    if not isinstance(iterations, Variable):
        return get_loop_param(addr_offset, whole("iterations", iterations, 1, MAX_ITERATIONS))
    if addr_offset:
        raise BuildError("with a Variable, addr_offset is part of its get_loop_param word")
    return iterations


class Loop:
    """``with Loop(...) as loop:`` records a body, which runs when ``loop_group`` names it.

    ``iterations`` is a number, and then every address moves on by ``addr_offset`` each time; or a
    variable that will hold a ``get_loop_param`` word.
    """

    def __init__(self, iterations: int | Variable = 1, addr_offset: int = 0) -> None:
        self.assembler = current()
        self.block = Block(BlockKind.LOOP)
        self._recording = ExitStack()
        self.recorded = False
        self.word, self.config = Variable(), _config(iterations, addr_offset)

    def with_count(self, iterations: int | Variable, addr_offset: int = 0) -> Self:
        """Another loop of the same body. The arguments are those of ``Loop``."""
        other = copy(self)
        other.word, other.config = Variable(), _config(iterations, addr_offset)
        return other

    def __enter__(self) -> Self:
        self.assembler.refuse_in_loop("another Loop")
        self.assembler.require_top_level("a Loop")
        if self.recorded:
            raise BuildError("this Loop already has its body")
        self._recording.enter_context(self.assembler.recording(self.block))
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._recording.close()
        self.recorded = True
        if error_type is None and not self.block.statements:
            raise BuildError("a loop body cannot be empty")

    def load_word(self, index: int) -> None:
        """For ``loop_group``, which runs this loop on its ``index``-th engine."""
        assembler, config = self.assembler, self.config

        def on_engine(word: int) -> int:
            return word | LOOP_PARAM.pack(loopCtxId=assembler.engine(index))

        if isinstance(config, Variable):
            zero = assembler.zero_xn
            assembler.emit(Opcode.LoadImdToXn, xnId=zero, immediate=partial(on_engine, 0))
            assembler.emit(Opcode.LoadXX, xdId=self.word.id, xmId=config.id, xnId=zero)
        else:
            word = partial(on_engine, config)
            assembler.emit(Opcode.LoadImdToXn, xnId=self.word.id, immediate=word)


def loop_group(
    loops: Sequence[Loop],
    *,
    clone_num: int = 0,
    clone_loop_offset: int = 0,
    addr_offset: int = 0,
    buffer_offset: int = 0,
    event_offset: int = 0,
    parallel: Variable | None = None,
    offsets: Variable | None = None,
    max_loop_num: int | None = None,
) -> None:
    """Run the loops at once, and wait until all have finished.

    Those from index ``clone_loop_offset`` also run as ``clone_num`` more copies; copy k adds k
    times each offset to its addresses, buffers and events. To decide that at launch, give
    ``parallel``, a variable with a ``get_parallel_param`` word, and ``max_loop_num``, the most
    engines that it can ask for; and likewise ``offsets``, with a ``get_offset_param`` word.
    """
    assembler = current()
    assembler.require_top_level("a loop_group")
    _check_loops(assembler, loops)
    offset_word = get_offset_param(addr_offset, buffer_offset, event_offset)
    if offsets is not None and offset_word:
        raise BuildError("give either offsets, or addr_offset, buffer_offset and event_offset")
    if parallel is None:
        whole("clone_loop_offset", clone_loop_offset, 0, len(loops) - 1)
        parallel_word = get_parallel_param(clone_num, clone_loop_offset, len(loops))
        cloned = loops[clone_loop_offset:]
        _check_room(cloned, Resource.BUFFER, clone_num * buffer_offset)
        _check_room(cloned, Resource.CKE, clone_num * event_offset)
        least = len(loops) + clone_num * len(cloned)
    elif clone_num or clone_loop_offset:
        raise BuildError("give either parallel, or clone_num and clone_loop_offset")
    elif max_loop_num is None:
        raise BuildError("with parallel, max_loop_num has to say how many engines to reserve")
    else:
        least = len(loops)
    if max_loop_num is not None:
        least = whole("max_loop_num", max_loop_num, least, MAX_ENGINES)
    assembler.reserve_engines(least)

    for index, loop in enumerate(loops):
        loop.load_word(index)
    parallel = Variable(parallel_word) if parallel is None else parallel
    offsets = Variable(offset_word) if offsets is None else offsets
    words = [loop.config.id for loop in loops if isinstance(loop.config, Variable)]
    moves = [move for loop in loops for move in loop.block.moves]
    assembler.hazards.group(assembler.here(), words, moves)
    _emit_group(assembler, loops, parallel, offsets)


def _check_loops(assembler: Assembler, loops: Sequence[Loop]) -> None:
    whole("the number of loops", len(loops), 1, MAX_LOOPS)
    for loop in loops:
        if expect("each loop", loop, Loop).assembler is not assembler:
            raise BuildError("this Loop belongs to another kernel")
        if not loop.recorded:
            raise BuildError("this Loop has no body: record one with `with ccu.Loop(...) as loop:`")
    if len(set(loops)) < len(loops):
        raise BuildError("a group can name each Loop only once; clone_num makes copies")


def _check_room(loops: Sequence[Loop], resource: Resource, reach: int) -> None:
    for loop in loops:
        room = loop.block.headroom.get(resource, reach)
        if reach > room:
            raise BuildError(
                f"the last copy moves its {resource.value} by {reach}, but only {room} more "
                "follow them: take them from a longer ccu.Array"
            )


def _emit_group(
    assembler: Assembler, loops: Sequence[Loop], parallel: Variable, offsets: Variable
) -> None:
    group: Label = assembler.emit(
        Opcode.LoopGroup,
        startLoopInstrId=lambda: group() + 3,
        xnId=expect("parallel", parallel, Variable).id,
        xmId=expect("offsets", offsets, Variable).id,
    )
    # As the vendor's does, this jump lands past the NOP that would restore the zero register.
    zero = assembler.zero_xn
    assembler.emit(Opcode.LoadImdToXn, xnId=zero, immediate=lambda: last() + 1)
    jump(assembler, zero)
    for loop in loops:
        body = loop.block.statements
        assembler.emit(
            Opcode.Loop, startInstrId=body[0].label, endInstrId=body[-1].label, xnId=loop.word.id
        )
    last = assembler.emit(Opcode.LoadImdToXn, xnId=zero)
    assembler.block.zero_is_dirty = True
