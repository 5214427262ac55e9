"""The collectives, which the root carries out alone, on a tensor for each rank.

None of them signals or waits: the program has to order the other ranks itself.
"""

from collections.abc import Sequence
from typing import NamedTuple

from .. import cce
from ..aicore.core import current_core
from ..base.arguments import integer
from ..base.defects import Defect
from ..base.errors import Fault
from ..cce import PIPE_MTE2, PIPE_MTE3, PIPE_V
from .events import order_pipes
from .kinds import ReduceOp, choose
from .operands import GlobalTensor, Tile, require_one_type
from .staging import Move, Route, chunks, fits, is_empty
from .tiles import tadd, tload, tmax, tmin, tstore

_COMBINE = {ReduceOp.SUM: tadd, ReduceOp.MAX: tmax, ReduceOp.MIN: tmin}
_NO_VECTOR_BARRIER = Defect(
    "use the form with one receiving tile, whose events do order them",
    "hw-native-sys/pto-isa at 3186c381, TreducePingPongLoop in include/pto/comm/a2a3/TReduce.hpp",
)


class ParallelGroup(NamedTuple):
    """A tensor for each rank, and the root's place among them."""

    tensors: Sequence[GlobalTensor]
    root: int


def _ranks(group: ParallelGroup, own: GlobalTensor, *tiles: Tile | None) -> Sequence[GlobalTensor]:
    if not isinstance(group, ParallelGroup) or not group.tensors:
        raise Fault("a collective needs a ParallelGroup of at least one tensor")
    integer("the group's root", group.root, 0, len(group.tensors) - 1)
    require_one_type([*group.tensors, own], [each for each in tiles if each is not None])
    return group.tensors


def _all_like(model: GlobalTensor, ranks: Sequence[GlobalTensor]) -> list[GlobalTensor]:
    """In chunks, the library takes one rank's shape and strides for those of all."""
    return [GlobalTensor(each.data, model.shape, model.stride) for each in ranks]


def _shares(whole: GlobalTensor, ranks: Sequence[GlobalTensor]) -> list[GlobalTensor]:
    """The part of the root's tensor for each rank. They follow each other along the rows."""
    shape = ranks[0].shape
    return [whole.part((0, 0, 0, rank * shape[-2]), shape) for rank in range(len(ranks))]


def tbroadcast(
    group: ParallelGroup, src: GlobalTensor, tile: Tile, pong: Tile | None = None
) -> None:
    """Store ``src`` in every rank's tensor, the root's too."""
    ranks = _ranks(group, src, tile, pong)
    if is_empty(src):
        return
    if fits(src, tile) or len(ranks) == 1:  # The library never cuts a lone rank's data up.
        tload(tile, src)
        order_pipes(PIPE_MTE2, PIPE_MTE3)
        for target in ranks:
            tstore(target, tile)
            order_pipes(PIPE_MTE3, PIPE_MTE2)
        return
    ranks = _all_like(ranks[0], ranks)
    moves = (Move(each.of(src), [*map(each.of, ranks)]) for each in chunks(src, tile.valid))
    Route().in_chunks(moves, tile, pong)


def tgather(group: ParallelGroup, dst: GlobalTensor, tile: Tile, pong: Tile | None = None) -> None:
    """Copy each rank's tensor to its share of the rows of ``dst``."""
    ranks = _ranks(group, dst, tile, pong)
    ranks = ranks if fits(ranks[0], tile) else _all_like(ranks[0], ranks)
    _copy_each(ranks, _shares(dst, ranks), tile, pong)


def tscatter(group: ParallelGroup, src: GlobalTensor, tile: Tile, pong: Tile | None = None) -> None:
    """Copy each rank's share of the rows of ``src`` to its tensor."""
    ranks = _ranks(group, src, tile, pong)
    ranks = ranks if fits(ranks[0], tile) else _all_like(ranks[0], ranks)
    _copy_each(_shares(src, ranks), ranks, tile, pong)


def _copy_each(
    sources: Sequence[GlobalTensor], targets: Sequence[GlobalTensor], tile: Tile, pong: Tile | None
) -> None:
    pairs, first, most = zip(sources, targets, strict=True), sources[0], tile.valid
    if is_empty(first):
        return
    if fits(first, tile):
        for source, target in pairs:
            Route().once(Move(source, [target]), tile)
        return
    moves = (
        Move(chunk.of(source), [chunk.of(target)])
        for source, target in pairs
        for chunk in chunks(first, most)
    )
    Route().in_chunks(moves, tile, pong)


def treduce(
    group: ParallelGroup,
    dst: GlobalTensor,
    acc: Tile,
    tile: Tile,
    pong: Tile | None = None,
    *,
    op: ReduceOp | str = ReduceOp.SUM,
) -> None:
    """Combine the root's tensor with the others', in the order of their ranks, into ``dst``."""
    ranks, op = _ranks(group, dst, acc, tile, pong), choose("op", ReduceOp, op)
    ranks = [ranks[group.root], *ranks[: group.root], *ranks[group.root + 1 :]]
    inboxes, own = [tile] if pong is None else [tile, pong], ranks[0]
    if is_empty(own):
        return
    if fits(own, acc):
        _reduce(ranks, dst, acc, inboxes, op)
        return
    ranks = _all_like(own, ranks)
    for chunk in chunks(own, acc.valid):
        for each in (acc, *inboxes):
            each.fit(chunk.of(own))
        _reduce([*map(chunk.of, ranks)], chunk.of(dst), acc, inboxes, op)


def _reduce(
    sources: Sequence[GlobalTensor], dst: GlobalTensor, acc: Tile, inboxes: list[Tile], op: ReduceOp
) -> None:
    own, *others = sources
    if not others:
        Route().once(Move(own, [dst]), acc)
        return

    def fetch(number: int) -> None:
        if number < len(others):
            tload(inboxes[number % len(inboxes)], others[number])
            cce.set_flag(PIPE_MTE2, PIPE_V, 1 + number % len(inboxes))

    ahead = len(inboxes) - 1  # With a second tile, a load overlaps the sum of the one before.
    tload(acc, own)
    cce.set_flag(PIPE_MTE2, PIPE_V, 0)
    if ahead:
        fetch(0)
    cce.wait_flag(PIPE_MTE2, PIPE_V, 0)
    for number in range(len(others)):
        fetch(number + ahead)
        cce.wait_flag(PIPE_MTE2, PIPE_V, 1 + number % len(inboxes))
        if ahead and number:
            _order_vector_steps()
        _COMBINE[op](acc, acc, inboxes[number % len(inboxes)])
        if number + ahead < len(others):
            order_pipes(PIPE_V, PIPE_MTE2)
    order_pipes(PIPE_V, PIPE_MTE3)
    tstore(dst, acc)
    order_pipes(PIPE_MTE3, PIPE_MTE2)


def _order_vector_steps() -> None:
    """A 950 does that by itself."""
    core = current_core()
    if not core.world.chip.is_950:
        origin = core.here()
        what = (
            f"{origin.named('the reduction')} has ping-pong tiles and more than two ranks: the "
            "library then updates its result twice with no pipe_barrier(PIPE_V) in between"
        )
        _NO_VECTOR_BARRIER.warn(core.world.report, what, (core.agent, origin))
        cce.pipe_barrier(PIPE_V)
