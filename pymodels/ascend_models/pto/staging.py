"""How the communication instructions cut a tensor into chunks, and pass them through tiles.

Each ends with its last store still in flight on MTE3, and with only MTE2 held behind it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from .. import cce
from ..cce import PIPE_ALL, PIPE_MTE2, PIPE_MTE3
from .events import order_pipes
from .operands import GlobalTensor, Tile
from .tiles import tload, tstore


class Chunk(NamedTuple):
    """Where a part of a tensor starts, and its rows and columns."""

    start: tuple[int, ...]
    shape: tuple[int, int]

    def of(self, tensor: GlobalTensor) -> GlobalTensor:
        return tensor.part(self.start, self.shape)


class Move(NamedTuple):
    """One load into a tile, and the stores out of it."""

    source: GlobalTensor
    targets: Sequence[GlobalTensor]


def is_empty(tensor: GlobalTensor) -> bool:
    return 0 in tensor.shape


def fits(tensor: GlobalTensor, tile: Tile) -> bool:
    rows, cols = tile.valid
    return tensor.rows <= rows and tensor.shape[-1] <= cols


def chunks(tensor: GlobalTensor, most: tuple[int, int]) -> Iterator[Chunk]:
    """Matrix by matrix, and in each one row by row."""
    (rows, cols), (down, across) = tensor.shape[-2:], most
    for index in tensor.matrices():
        for row, col in product(range(0, rows, down), range(0, cols, across)):
            yield Chunk((*index, row, col), (min(down, rows - row), min(across, cols - col)))


@dataclass(frozen=True)
class Route:
    """The way through UB."""

    drains: bool = False
    """Whether the core waits for all its pipes before it stores, as TPUT and TGET mostly do."""
    atomic_add: bool = False

    def once(self, move: Move, tile: Tile) -> None:
        tload(tile, move.source)
        cce.set_flag(PIPE_MTE2, PIPE_MTE3, 0)
        self._store(move, tile, 0)
        order_pipes(PIPE_MTE3, PIPE_MTE2)

    def in_chunks(self, moves: Iterable[Move], ping: Tile, pong: Tile | None) -> None:
        """With two tiles, each chunk's load overlaps the store of the one before."""
        if pong is None:
            for move in moves:
                ping.fit(move.source)
                self.once(move, ping)
            return
        tiles, event, loaded = (ping, pong), 0, None
        for move in moves:
            other = 1 - event
            tiles[event].fit(move.source)
            if loaded:
                self._store(loaded, tiles[other], other)
            tload(tiles[event], move.source)
            if loaded:
                cce.set_flag(PIPE_MTE3, PIPE_MTE2, other)
            cce.set_flag(PIPE_MTE2, PIPE_MTE3, event)
            if loaded:
                cce.wait_flag(PIPE_MTE3, PIPE_MTE2, other)
            event, loaded = other, move
        if loaded:
            self._store(loaded, tiles[1 - event], 1 - event)
            order_pipes(PIPE_MTE3, PIPE_MTE2, 1 - event)

    def _store(self, move: Move, tile: Tile, loaded_event: int) -> None:
        cce.wait_flag(PIPE_MTE2, PIPE_MTE3, loaded_event)
        if self.drains:
            cce.pipe_barrier(PIPE_ALL)
        for target in move.targets:
            tstore(target, tile, atomic_add=self.atomic_add)
