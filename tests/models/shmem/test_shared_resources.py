"""A kernel's own tiles and flag ids, beside those that the libraries take."""

import numpy as np
import pytest

from ascend_models import acl, cce, pto, shmem
from tests.models.harness import on_device, passes, run

ROWS = shmem.NonContiguousCopyParam(4, 1, 2, 2)
TAKES_UB = {
    "put": (lambda p, q: shmem.put(p, q, 16, 0), 32, 64),
    "rows": (lambda p, q: shmem.mte_put_nbi(p, q, ROWS, 0, buf=cce.ubuf(), ub_size=32), 96, 128),
    "iget": (lambda p, q: shmem.iget(p, q, 2, 1, 8, 0), 224, 256),
    "atomic add": (lambda p, q: shmem.atomic_add(p, 5, 0), 0, 32),
    "signal add": (lambda p, q: shmem.signal_op(p, 5, shmem.SIGNAL_ADD, 0), 0, 32),
    "slots": (lambda p, q: pto.syncall(p, mode="soft", ub_workspace=cce.ubuf()), 32, 64),
}
"""Each call, an offset that it overwrites, and the first that it leaves alone."""


@pytest.mark.parametrize("name", TAKES_UB)
def test_a_tile_may_not_live_where_a_call_stages(cosim, name):
    call, under, clear = TAKES_UB[name]

    def keeping(offset):
        def main():
            blocks, (target, source) = 1 + (name == "slots"), (shmem.zeros(64, "i4") for _ in "ab")

            def body():
                tile = cce.ubuf(offset, np.int32)
                tile[0] = 77
                cce.pipe_barrier(cce.PIPE_ALL)
                call(target, source)
                cce.pipe_barrier(cce.PIPE_ALL)
                return tile[0]

            on_device(body, blocks)

        return main

    result = run(cosim, keeping(under), chip="910B1", pes=1)
    assert [each.kind for each in result.findings] == ["lost-write"], result.summary()
    passes(cosim, keeping(clear), chip="910B1", pes=1)


@pytest.mark.parametrize(("chip", "ratio"), [("910B1", (1, 2)), ("950", (1, 1))])
def test_a_flag_id_may_not_be_in_use_across_shmems_barrier(cosim, chip, ratio):
    def using(flag):
        def main():
            ffts = acl.get_hardware_sync_addr()

            def body():
                cce.set_ffts_base_addr(ffts)
                if cce.is_cube():
                    cce.ffts_cross_core_sync(cce.PIPE_FIX, cce.ffts_msg(2, flag))
                shmem.barrier_all()
                if cce.is_vector():
                    cce.wait_flag_dev(flag)

            on_device(body, 2, ratio)

        return main

    result = run(cosim, using(pto.SYNC_AIC_AIV_FLAG), chip=chip)
    assert "lost-signal" in [each.kind for each in result.errors], result.summary()
    passes(cosim, using(3), chip=chip)
