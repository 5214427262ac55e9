"""Each cube core streams matrix products to its vector cores through a ring, paced by credits."""

from typing import Annotated

import numpy as np

from ascend_models import Pointer, Range, acl, cce, kernel, program

from ._checks import Guarded, expect

SIDE = 16
TILE, HALF = SIDE * SIDE, SIDE * SIDE // 2
"""In int32 elements. Each vector core takes half of a tile."""
WORDS_PER_BLOCK = 8
FULL, FREE = 0, 1
"""FFTS flags: a slot holds a tile; both vector cores have read it."""
MULTIPLY_CYCLES, ACTIVATE_CYCLES = 120, 150

M, V, MTE2, MTE3, FIX = cce.PIPE_M, cce.PIPE_V, cce.PIPE_MTE2, cce.PIPE_MTE3, cce.PIPE_FIX


def produce(ring: Pointer, inputs: Pointer, weights: Pointer, tiles: int, depth: int) -> None:
    held, tile, product = cce.cbuf(0, np.int32), cce.cbuf(4 * TILE, np.int32), cce.cc(0, np.int32)
    cce.copy_gm_to_cbuf(held, weights, 0, 1, TILE // WORDS_PER_BLOCK, 0, 0)
    for number in range(tiles):
        if number:
            cce.wait_flag(M, MTE2, 0)
            cce.wait_flag(FIX, M, 0)
        cce.copy_gm_to_cbuf(tile, inputs + number * TILE, 0, 1, TILE // WORDS_PER_BLOCK, 0, 0)
        cce.set_flag(MTE2, M, 0)
        cce.wait_flag(MTE2, M, 0)
        shapes = [(SIDE, SIDE)] * 3
        cce.compute(np.matmul, product, tile, held, count=shapes, cycles=MULTIPLY_CYCLES)
        cce.set_flag(M, MTE2, 0)
        cce.set_flag(M, FIX, 0)
        cce.wait_flag(M, FIX, 0)
        if number >= depth:
            cce.wait_flag_dev(FREE)
        cce.copy_matrix_cc_to_gm(ring + number % depth * TILE, product, TILE)
        cce.set_flag(FIX, M, 0)
        cce.ffts_cross_core_sync(FIX, cce.ffts_msg(mode=2, flag_id=FULL))
    cce.wait_flag(M, MTE2, 0)
    cce.wait_flag(FIX, M, 0)
    for _ in range(min(tiles, depth)):  # A credit left over would reach the next kernel.
        cce.wait_flag_dev(FREE)


def consume(out: Pointer, ring: Pointer, tiles: int, depth: int) -> None:
    half, buffer = cce.get_subblockid() * HALF, cce.ubuf(0, np.int32)
    blocks = HALF // WORDS_PER_BLOCK
    for number in range(tiles):
        cce.wait_flag_dev(FULL)
        if number:
            cce.wait_flag(MTE3, MTE2, 0)
        cce.copy_gm_to_ubuf(buffer, ring + number % depth * TILE + half, 0, 1, blocks, 0, 0)
        cce.ffts_cross_core_sync(MTE2, cce.ffts_msg(mode=2, flag_id=FREE))
        cce.set_flag(MTE2, V, 0)
        cce.wait_flag(MTE2, V, 0)
        cce.compute(lambda x: np.maximum(x, 0), buffer, buffer, count=HALF, cycles=ACTIVATE_CYCLES)
        cce.set_flag(V, MTE3, 0)
        cce.wait_flag(V, MTE3, 0)
        cce.copy_ubuf_to_gm(out + number * TILE + half, buffer, 0, 1, blocks, 0, 0)
        cce.set_flag(MTE3, MTE2, 0)
    cce.wait_flag(MTE3, MTE2, 0)


@kernel(ratio=(1, 2))
def pipeline(
    ffts: int,
    out: Pointer,
    rings: Pointer,
    inputs: Pointer,
    weights: Pointer,
    tiles: int,
    depth: int,
) -> None:
    cce.set_ffts_base_addr(ffts)
    block = cce.get_block_idx()
    ring, first = rings + block * depth * TILE, block * tiles * TILE
    if cce.is_cube():
        produce(ring, inputs + first, weights, tiles, depth)
    else:
        consume(out + first, ring, tiles, depth)


@program(chip="910B1", pes=1)
def main(
    tiles: Annotated[int, Range(1, 1000), "for each block"] = 20,
    depth: Annotated[int, Range(1, 15), "slots in a ring; an FFTS counter holds 15"] = 2,
    blocks: Annotated[int, Range(1, 20), "cube cores"] = 4,
) -> None:
    values = np.random.default_rng(0).integers(-99, 100, (1 + blocks * tiles, SIDE, SIDE), np.int32)
    weights = acl.malloc(values.nbytes).cast(np.int32)
    acl.write(weights, values)
    rings = Guarded(acl.malloc, blocks * depth * TILE, np.int32)
    out = Guarded(acl.malloc, blocks * tiles * TILE, np.int32)

    ffts = acl.get_hardware_sync_addr()
    pipeline[blocks](ffts, out.data, rings.data, weights + TILE, weights, tiles, depth)
    acl.synchronize_stream()

    expect(out.data, np.maximum(values[1:] @ values[0], 0), "the activations")
    out.check_guards()
    rings.check_guards()
