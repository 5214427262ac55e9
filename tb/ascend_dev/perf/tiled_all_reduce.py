"""An all-reduce with the copies and signals of pto-isa's ``gemm_ar``, in that kernel's order.

The PEs own the tiles of a matrix in turn. Each adds its halves of tiles, or *strips*, to their
owners' and counts them there. An owner sends a strip to every peer once all have added to it.
"""

from itertools import product

import numpy as np

from ascend_models import Pointer, acl, cce, kernel, program, pto, shmem
from ascend_models.cce import PIPE_ALL

__all__ = ["tiled_all_reduce"]

_CORES = 24
_STRIPS, _ROWS, _ROW_BYTES = 2, 64, 512
_TILES_ACROSS = 6
_PITCH = _TILES_ACROSS * _ROW_BYTES
_WORDS_PER_LINE = 16


def _offset(tile: int, strip: int) -> int:
    down, across = divmod(tile, _TILES_ACROSS)
    return (down * _STRIPS + strip) * _ROWS * _PITCH + across * _ROW_BYTES


def _load(buffer: int, source: Pointer) -> None:
    ub = cce.ubuf(buffer * _ROWS * _ROW_BYTES)
    cce.copy_gm_to_ubuf_align(ub, source, 0, _ROWS, _ROW_BYTES, src_stride=_PITCH)


def _store(target: Pointer, buffer: int) -> None:
    ub = cce.ubuf(buffer * _ROWS * _ROW_BYTES)
    cce.copy_ubuf_to_gm_align(target, ub, 0, _ROWS, _ROW_BYTES, dst_stride=_PITCH)


def _add_to_owners(
    own: Pointer, sums: Pointer, counts: Pointer, bells: Pointer, tiles: int
) -> None:
    """A core has a run of tiles, which goes back along every other row of them."""
    pes, strips = shmem.n_pes(), []
    run = np.array_split(range(tiles), _CORES)[cce.get_block_idx()].tolist()
    for place, strip in product(run, range(_STRIPS)):
        down, across = divmod(place, _TILES_ACROSS)
        strips.append((place + down % 2 * (_TILES_ACROSS - 1 - 2 * across), strip))
    _load(0, own + _offset(*strips[0]))
    cce.pipe_barrier(PIPE_ALL)
    for step, (tile, strip) in enumerate(strips):
        owner, number = tile % pes, tile // pes * _STRIPS + strip
        cce.set_atomic_add(np.float16)
        _store(shmem.ptr(sums, owner) + _offset(tile, strip), step % 2)
        cce.set_atomic_none()
        for following in strips[step + 1 : step + 2]:
            _load(1 - step % 2, own + _offset(*following))
        cce.pipe_barrier(PIPE_ALL)
        cce.dsb(cce.DSB_DDR)
        for word in (counts + number, bells + number % _CORES * _WORDS_PER_LINE):
            pto.tnotify(shmem.ptr(word, owner), 1, "atomic_add")


def _send_to_peers(sums: Pointer, counts: Pointer, tiles: int) -> None:
    me, pes = shmem.my_pe(), shmem.n_pes()
    strips = list(product(range(me, tiles, pes), range(_STRIPS)))
    for number in range(_CORES - 1 - cce.get_block_idx(), len(strips), _CORES):
        pto.twait(counts + number, pes, "ge")
        at = _offset(*strips[number])
        for turn in range(number, number + pes - 1):
            _load(2, sums + at)
            cce.pipe_barrier(PIPE_ALL)
            _store(shmem.ptr(sums, (me + 1 + turn % (pes - 1)) % pes) + at, 2)
            cce.pipe_barrier(PIPE_ALL)


@kernel(ratio=(0, 1))
def _all_reduce(own: Pointer, sums: Pointer, counts: Pointer, bells: Pointer, tiles: int) -> None:
    _add_to_owners(own, sums, counts, bells, tiles)
    _send_to_peers(sums, counts, tiles)


@program()
def tiled_all_reduce(tiles_down: int) -> None:
    tiles, size = tiles_down * _TILES_ACROSS, tiles_down * _STRIPS * _ROWS * _PITCH
    own, sums = acl.malloc(size), shmem.malloc(size)
    counts, bells = (shmem.zeros(n, np.int32) for n in (tiles * _STRIPS, _CORES * _WORDS_PER_LINE))
    _all_reduce[_CORES](own, sums, counts, bells, tiles)
    acl.synchronize_device()
    shmem.control_barrier_all()
