"""Cross-core flags, from kernels, counted by the RTL."""

from pathlib import Path

import numpy as np
import pytest

from ascend_models import acl, cce, kernel, program
from ascend_models.cce import PIPE_FIX, PIPE_MTE2, PIPE_MTE3, PIPE_S, PIPE_V

EXAMPLES = Path(__file__).parents[2] / "examples"


def launching(*bodies, blocks=1, ratio=(1, 2), chip="910B1", ffts=True, base=None):
    """A program that launches each ``body(data)`` in turn, and returns 64 zeroed words."""

    def with_base(body):
        def entry(address, data):
            cce.set_ffts_base_addr(address)
            body(data)

        return kernel(ratio=ratio, ffts=ffts)(entry)

    @program(chip=chip, pes=2 if chip == "950" else 1)
    def main():
        data = acl.malloc(256).cast(np.int32)
        acl.write(data, np.zeros(64, np.int32))
        for body in bodies:
            with_base(body)[blocks](base or acl.get_hardware_sync_addr(), data)
        acl.synchronize_stream()
        return acl.read(data, 64).tolist()

    return main


def send(mode, flag, pipe=PIPE_MTE3):
    cce.ffts_cross_core_sync(pipe, cce.ffts_msg(mode=mode, flag_id=flag))


def only(result, kind):
    assert [finding.kind for finding in result.findings] == [kind], result.summary()
    return result.findings[0].message


@pytest.mark.parametrize("seed", [0, 1])
def test_cube_to_vector(cosim, seed):
    assert not cosim.run(EXAMPLES / "cube_to_vector.py", seed=seed).findings


@pytest.mark.parametrize("mode", [0, 1])
def test_vector_cores_meet(cosim, mode):
    def body(data):
        if not cce.is_cube():
            me = 2 * cce.get_block_idx() + cce.get_subblockid()
            cce.spend(100 * me)
            cce.st_dev(me + 1, data + me)
            cce.dsb(cce.DSB_DDR)
            send(mode, 3)
            cce.wait_flag_dev(3)
            cce.st_dev(cce.ld_dev(data + (me ^ (1 if mode else 3))), data + 16 + me)

    result = cosim.run(launching(body, blocks=2), seed=2)
    assert not result.findings, result.summary()
    assert result.returns[0][16:20] == ([2, 1, 4, 3] if mode else [4, 3, 2, 1])


@pytest.mark.parametrize("pipe", [PIPE_MTE3, PIPE_V])
def test_a_set_waits_for_its_own_pipe_only(cosim, pipe):
    def body(data):
        if cce.is_cube():
            cce.wait_flag_dev(0)
            cce.copy_gm_to_cbuf(cce.cbuf(), data, 0, 1, 1, 0, 0)
        else:
            cce.copy_ubuf_to_gm(data, cce.ubuf(), 0, 1, 1, 0, 0)
            send(2, 0, pipe)

    result = cosim.run(launching(body, ratio=(1, 1)))
    if pipe is PIPE_MTE3:
        assert not result.findings, result.summary()
    else:
        assert "and ffts_cross_core_sync at" in only(result, "data-race")


def test_flags_work_in_every_wave(cosim):
    def body(_):
        return send(2, 1, PIPE_FIX) if cce.is_cube() else cce.wait_flag_dev(1)

    assert not cosim.run(launching(body, blocks=50), seed=1).findings


def test_a_barrier_over_more_blocks_than_cores(cosim):
    result = cosim.run(
        launching(lambda _: (send(0, 1), cce.wait_flag_dev(1)), blocks=25, ratio=(1, 0))
    )
    assert "aic0-23" in only(result, "deadlock")
    assert "1 of the 25 blocks never started" in result.findings[0].message


def test_a_count_survives_into_the_next_launch(cosim):
    def first(_):
        return cce.is_cube() and send(2, 5, PIPE_FIX)

    def second(_):
        return cce.is_cube() or cce.wait_flag_dev(5)

    assert not cosim.run(launching(first, second)).findings
    assert "ends at 1" in only(cosim.run(launching(first)), "leftover")


def test_a_set_that_no_peer_matches(cosim):
    result = cosim.run(launching(lambda _: cce.get_subblockid() and send(2, 5)))
    assert "before the other cores" in only(result, "leftover")


@pytest.mark.parametrize("check", [True, False])
def test_a_counter_that_really_overflows(cosim, check):
    def body(_):
        for _ in range(16 * cce.is_cube()):
            send(2, 5, PIPE_FIX)

    only(cosim.run(launching(body), check=check), "flag-overflow")


@pytest.mark.parametrize(
    ("options", "message"), [({"ffts": False}, "ffts=False"), ({"base": 0x1000}, "base address")]
)
def test_refused_flags(cosim, options, message):
    result = cosim.run(launching(lambda _: (send(0, 1), cce.wait_flag_dev(1)), blocks=3, **options))
    assert message in only(result, "misuse")


def test_a_950_wait_holds_one_pipe(cosim):
    def body(data):
        if cce.is_cube():
            cce.spend(2000)
            cce.st_dev(7, data)
            cce.dsb(cce.DSB_DDR)
            send(2, 4, PIPE_FIX)
            return
        cce.wait_flag_dev(PIPE_MTE2, 4)
        cce.copy_gm_to_ubuf(cce.ubuf(), data, 0, 1, 1, 0, 0)
        early = cce.get_system_cycle()
        cce.pipe_barrier(cce.PIPE_ALL)
        cce.st_dev(cce.ubuf(0, np.int32)[0], data + 16)
        cce.st_dev(cce.get_system_cycle() - early > 1000, data + 17)

    result = cosim.run(launching(body, ratio=(1, 1), chip="950"))
    assert not result.findings, result.summary()
    assert result.returns[0][16:18] == [7, 1]


def test_a_950_cube_core_writes_through_a_vector_core(cosim):
    def body(data):
        if cce.is_cube():
            cce.create_cbuf_matrix(cce.cbuf(0, np.int32), 0x10001, 9)
            cce.pipe_barrier(cce.PIPE_ALL)
            cce.copy_cbuf_to_ubuf(cce.ubuf(64), cce.cbuf(), 1, 1, 1, 0, 0)
            cce.set_intra_block(cce.PIPE_MTE1, 16 + 7)
            cce.wait_intra_block(PIPE_S, 16 + 8)
            cce.st_dev(cce.ld_dev(data + 7) + 1, data + 8)
        elif cce.get_subblockid() == 1:
            cce.wait_intra_block(PIPE_MTE3, 7)
            cce.copy_ubuf_to_gm(data, cce.ubuf(64), 0, 1, 1, 0, 0)
            cce.set_intra_block(PIPE_MTE3, 8)

    result = cosim.run(launching(body, chip="950"), seed=1)
    assert not result.findings, result.summary()
    assert result.returns[0][:9] == [9] * 8 + [10]
