"""Cube and vector cores publish flags and check each other's, across three SYNCALL barriers."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal, NamedTuple

import numpy as np

from ascend_models import Pointer, Settings, UsageError, acl, cce, kernel, program, pto

from ._checks import Guarded

FLAG_TILE, READ_TILE, OUT_TILE, BARRIER_TILE = 0x0, 0x1000, 0x3000, 0x4000
WORDS_PER_BLOCK = 8
ONE_BLOCK = 1 << 16 | 1
SKEW_STEP = 20


class Layout(NamedTuple):
    """How many cores meet, how many of them are cube cores, and the room that each one has."""

    cubes: int
    cores: int
    slot: int
    """Words for each core."""


def publish(slot: Pointer, value: int, tile: int) -> None:
    if cce.is_vector():
        ub = cce.ubuf(tile, np.int32)
        ub[0] = value
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_ubuf_to_gm(slot, ub, 0, 1, 1, 0, 0)
    elif acl.get_chip().is_950:  # Its cube cores cannot copy L1 out.
        slot[0] = value
    else:
        l1 = cce.cbuf(tile, np.int32)
        cce.create_cbuf_matrix(l1, ONE_BLOCK, value)
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.copy_cbuf_to_gm(slot, l1, 0, 1, 1, 0, 0)
    cce.pipe_barrier(cce.PIPE_ALL)
    cce.dcci(slot, cce.SINGLE_CACHE_LINE)
    cce.dsb(cce.DSB_DDR)


def all_published(flags: Pointer, layout: Layout, factor: int) -> bool:
    words = layout.cores * layout.slot
    cce.dcci_cachelines(flags, 4 * words)
    cce.dsb(cce.DSB_DDR)
    seen = flags
    if cce.is_vector():
        seen = cce.ubuf(READ_TILE, np.int32)
        cce.copy_gm_to_ubuf(seen, flags, 0, 1, words // WORDS_PER_BLOCK, 0, 0)
        cce.pipe_barrier(cce.PIPE_ALL)
    values = [seen[core * layout.slot] for core in range(layout.cores)]
    return values == [factor * (core + 1) for core in range(layout.cores)]


def exchange(
    ffts: int, out: Pointer, flags: Pointer, layout: Layout, barrier: Callable[[], None]
) -> None:
    cce.set_ffts_base_addr(ffts)
    me = cce.get_block_idx()
    if cce.is_vector():
        me = layout.cubes + me * cce.get_subblockdim() + cce.get_subblockid()
    cce.spend(SKEW_STEP * (7 * me % layout.cores))  # In lockstep, no barrier would be needed.

    publish(flags + me * layout.slot, me + 1, FLAG_TILE)
    barrier()
    first = all_published(flags, layout, 1)
    barrier()
    publish(flags + me * layout.slot, 2 * (me + 1), FLAG_TILE)
    barrier()
    second = all_published(flags, layout, 2)
    publish(out + me * layout.slot, int(first and second), OUT_TILE)


def slot_barrier(workspace: Pointer, cores: int) -> None:
    ub, l1 = cce.ubuf(BARRIER_TILE), cce.cbuf(BARRIER_TILE)
    pto.syncall(workspace, cores, mode="soft", core_type="mix", ub_workspace=ub, l1_workspace=l1)


def run_exchange(ratio: int, barrier: Callable[[], None], two_kernels: bool = False) -> None:
    """Run the exchange on every block of the chip, and check what each core found."""
    chip = acl.get_chip()
    # A scalar store writes a whole line back, so on 950 each core needs a line of its own.
    layout = Layout(chip.cubes, chip.cubes * (1 + ratio), 16 if chip.is_950 else 8)
    words = layout.cores * layout.slot
    out, flags = Guarded(acl.malloc, words, np.int32), Guarded(acl.malloc, words, np.int32)
    for buffer in (out, flags):
        acl.write(buffer.data, np.zeros(words, np.int32))

    ffts = acl.get_hardware_sync_addr()
    for shape in [(1, 0), (0, 1)] if two_kernels else [(1, ratio)]:
        launch = kernel(ratio=shape)(exchange)[chip.cubes, acl.create_stream()]
        launch(ffts, out.data, flags.data, layout, barrier)
    acl.synchronize_device()

    # The rest of a vector core's slot is whatever its UB held.
    verdicts, published = (acl.read(each.data, words)[:: layout.slot] for each in (out, flags))
    np.testing.assert_array_equal(verdicts, 1, "some cores did not see every flag")
    np.testing.assert_array_equal(published, 2 * np.arange(1, layout.cores + 1), "the flags")
    out.check_guards()
    flags.check_guards()


def refuse_what_hangs(settings: Settings) -> None:
    if settings.chip.is_950 and (settings.params["mode"], settings.params["ratio"]) == ("hard", 1):
        raise UsageError("a hard mix syncall on 950 needs ratio=2; choose that, or mode=soft")


@program(chip="910B1", pes=1, validate=refuse_what_hangs)
def main(
    mode: Annotated[Literal["hard", "soft"], "by FFTS, or through global memory"] = "hard",
    ratio: Annotated[Literal[1, 2], "vector cores for each cube core"] = 2,
    form: Annotated[Literal["slot", "counter"], "of the soft barrier"] = "slot",
) -> None:
    if mode == "hard":
        run_exchange(ratio, partial(pto.syncall, core_type="mix"))
        return
    chip, barriers = acl.get_chip(), 3
    cores = chip.cubes * (1 + ratio)
    if form == "slot":
        wanted = np.zeros((cores, pto.SYNCALL_SOFT_SLOT_INT32), np.int32)
        wanted[:, 0] = barriers
    else:
        wanted = np.zeros((1, pto.SYNCALL_SOFT_WORKSPACE_INT32), np.int32)
        wanted[0, 0] = barriers * cores
    workspace = Guarded(acl.malloc, wanted.size, np.int32)
    acl.write(workspace.data, np.zeros_like(wanted))

    counter_barrier = partial(pto.syncall, mode="soft", core_type="mix")
    barrier = partial(slot_barrier if form == "slot" else counter_barrier, workspace.data, cores)
    # Upstream runs 1:1 as two kernels; but on 950 a cube core's slot needs its own vector core.
    run_exchange(ratio, barrier, two_kernels=ratio == 1 and not (chip.is_950 and form == "slot"))

    found = acl.read(workspace.data, wanted.size).reshape(wanted.shape)
    np.testing.assert_array_equal(found[:, 0], wanted[:, 0], "the barrier's workspace")
    workspace.check_guards()
