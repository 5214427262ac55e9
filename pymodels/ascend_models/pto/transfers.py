"""TPUT and TGET: a copy between any two tensors, through one tile or two."""

import sys
from dataclasses import replace

from .operands import GlobalTensor, Tile, require_one_type
from .staging import Chunk, Move, Route, chunks, fits, is_empty

_HALVED_BY_PUT, _HALVED_BY_GET = range(8, 17), range(8, sys.maxsize)
"""For so many chunks, the library uses the halves of a single tile as ping and pong."""


def tput(
    dst: GlobalTensor,
    src: GlobalTensor,
    tile: Tile,
    pong: Tile | None = None,
    *,
    atomic_add: bool = False,
) -> None:
    """Copy the elements that the shape of ``src`` covers. The last store is left in flight."""
    require_one_type([dst, src], [tile, pong or tile])
    drains = pong is not None or not fits(src, tile)
    _transfer(Route(drains, atomic_add), dst, src, tile, pong, _HALVED_BY_PUT)


def tget(dst: GlobalTensor, src: GlobalTensor, tile: Tile, pong: Tile | None = None) -> None:
    """As ``tput``, for a source on another PE."""
    require_one_type([dst, src], [tile, pong or tile])
    _transfer(Route(drains=True), dst, src, tile, pong, _HALVED_BY_GET)


def _transfer(
    route: Route, dst: GlobalTensor, src: GlobalTensor, tile: Tile, pong: Tile | None, halved: range
) -> None:
    def move(chunk: Chunk) -> Move:
        return Move(chunk.of(src), [chunk.of(dst)])

    if is_empty(src):
        return
    if fits(src, tile):
        route.once(Move(src, [dst]), tile)
        return
    whole, half = (tile.rows, tile.cols), tile.rows // 2
    can_halve = pong is None and tile.valid == whole and not (tile.rows % 2 or tile.col_major)
    (rows, cols), (down, across) = src.shape[-2:], tile.valid
    count = src.rows // rows * -(-rows // down) * -(-cols // across)
    if not (can_halve and count in halved):
        route.in_chunks(map(move, chunks(src, tile.valid)), tile, pong)
        return
    upper = Tile(tile.data, half, tile.cols)
    lower = replace(upper, data=tile.data + half * tile.cols)
    for chunk in chunks(src, whole):
        tile.fit(chunk.of(src))
        if chunk.shape == whole:
            *matrix, row, col = chunk.start
            halves = (Chunk((*matrix, row + n, col), upper.valid) for n in (0, half))
            route.in_chunks(map(move, halves), upper, lower)
        else:
            route.once(move(chunk), tile)
