"""Kernels with the access patterns of published measurements. Each works for ``rounds``."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ascend_models import acl, cce, kernel, program, shmem
from ascend_models.cce import PIPE_ALL, PIPE_MTE2, PIPE_MTE3, PIPE_V

__all__ = ["add", "empty", "fill_links", "get", "one_copy", "read_rows", "store_and_dcci"]

_VECTORS, _CUBES = (0, 1), (1, 0)


def _launch(body: Callable[[], object], blocks: int = 1, ratio: tuple[int, int] = _VECTORS) -> None:
    kernel(ratio=ratio)(body)[blocks]()
    acl.synchronize_device()


@program()
def empty(cores: int) -> None:
    _launch(lambda: None, cores)


@program()
def read_rows(rounds: int, cores: int, rows: int, length: int, pitch: int, l1: bool) -> None:
    """Each core reads tiles from left to right out of its own rows of a matrix."""
    matrix = acl.malloc((cores * rows + 1) * pitch)

    def body() -> None:
        own = matrix + cce.get_block_idx() * rows * pitch
        for tile in (own + each * length for each in range(rounds)):
            if l1:  # This copy counts in units of 32 B.
                cce.copy_gm_to_cbuf(
                    cce.cbuf(), tile, 0, rows, length // 32, (pitch - length) // 32, 0
                )
            else:
                cce.copy_gm_to_ubuf_align(cce.ubuf(), tile, 0, rows, length, src_stride=pitch)

    _launch(body, cores, _CUBES if l1 else _VECTORS)


@program()
def one_copy(rounds: int, path: str, size: int) -> None:
    """One core waits for each copy."""
    data = acl.malloc(size)
    copy: Callable[[], None] = {
        "to UB": lambda: cce.copy_gm_to_ubuf_align(cce.ubuf(), data, 0, 1, size),
        "from UB": lambda: cce.copy_ubuf_to_gm_align(data, cce.ubuf(), 0, 1, size),
        "to L1": lambda: cce.copy_gm_to_cbuf(cce.cbuf(), data, 0, 1, size // 32, 0, 0),
        "from L0C": lambda: cce.copy_matrix_cc_to_gm(data, cce.cc(), size),
    }[path]

    def body() -> None:
        for _ in range(rounds):
            copy()
            cce.pipe_barrier(PIPE_ALL)

    _launch(body, 1, _VECTORS if path.endswith("UB") else _CUBES)


@program()
def add(rounds: int, cores: int, tile: int, compute: int, buffers: int) -> None:
    """z = x + y, in tiles of so many bytes, each of which takes ``compute`` cycles."""
    x, y, z = (acl.malloc(cores * rounds * tile) for _ in "xyz")

    def body() -> None:
        for step in range(rounds):
            at, turn = (cce.get_block_idx() * rounds + step) * tile, step % buffers
            ub = cce.ubuf(3 * turn * tile)
            if step >= buffers:
                cce.wait_flag(PIPE_V, PIPE_MTE2, turn)
                cce.wait_flag(PIPE_MTE3, PIPE_V, turn)
            cce.copy_gm_to_ubuf_align(ub, x + at, 0, 1, tile)
            cce.copy_gm_to_ubuf_align(ub + tile, y + at, 0, 1, tile)
            _then(PIPE_MTE2, PIPE_V, turn)
            cce.spend(compute, PIPE_V)
            _then(PIPE_V, PIPE_MTE3, turn)
            cce.copy_ubuf_to_gm_align(z + at, ub + 2 * tile, 0, 1, tile)
            if step < rounds - buffers:
                cce.set_flag(PIPE_V, PIPE_MTE2, turn)
                cce.set_flag(PIPE_MTE3, PIPE_V, turn)

    _launch(body, cores)


def _then(first: Any, second: Any, event: int = 0) -> None:
    cce.set_flag(first, second, event)
    cce.wait_flag(first, second, event)


@program()
def store_and_dcci(rounds: int) -> None:
    word = acl.malloc(64).cast(np.int32)

    def body() -> None:
        for value in range(rounds):
            word[0] = value
            cce.dcci(word)

    _launch(body)


@program(pes=2)
def get(rounds: int, size: int, tile: int) -> None:
    """One core fetches a peer's bytes into its own memory, a tile at a time."""
    source, target = shmem.malloc(size), shmem.malloc(size)

    def body() -> None:
        for _ in range(rounds):
            for at in range(0, size, tile):
                cce.copy_gm_to_ubuf_align(cce.ubuf(), shmem.ptr(source, 1) + at, 0, 1, tile)
                _then(PIPE_MTE2, PIPE_MTE3)
                cce.copy_ubuf_to_gm_align(target + at, cce.ubuf(), 0, 1, tile)
                _then(PIPE_MTE3, PIPE_MTE2)
            cce.pipe_barrier(PIPE_ALL)

    if shmem.my_pe() == 0:
        _launch(body)
    shmem.control_barrier_all()


@program()
def fill_links(rounds: int, cores: int, tile: int, busy_pes: int, gets: bool) -> None:
    """The cores of each busy PE share out its peers, and each puts or gets tiles at its own."""
    inbox = shmem.malloc(cores * tile)

    def body() -> None:
        core = cce.get_block_idx()
        peer = (shmem.my_pe() + 1 + core % (shmem.n_pes() - 1)) % shmem.n_pes()
        far = shmem.ptr(inbox, peer) + core * tile
        for _ in range(rounds):
            if gets:
                cce.copy_gm_to_ubuf_align(cce.ubuf(), far, 0, 1, tile)
            else:
                cce.copy_ubuf_to_gm_align(far, cce.ubuf(), 0, 1, tile)

    if shmem.my_pe() < busy_pes:
        _launch(body, cores)
    shmem.control_barrier_all()
