"""PTO's signals and collectives among PEs."""

import numpy as np
import pytest

from ascend_models import acl, cce, pto, shmem
from ascend_models.pto import GlobalTensor, Tile
from tests.models.harness import fails, on_device, passes, run, symmetric

PES, ROOT = 4, 2


def tiles(count):
    return [Tile(cce.ubuf(256 * number, np.int32), 4, 8, 4, 8) for number in range(count)]


@pytest.mark.parametrize("staging", [1, 2])
@pytest.mark.parametrize("shape", [(4, 8), (6, 11)], ids=["one tile", "in chunks"])
def test_the_root_carries_out_each_collective(cosim, shape, staging):
    size = shape[0] * shape[1]
    inputs = np.random.default_rng(1).integers(-99, 99, (PES, size), np.int32)

    def main():
        own = symmetric(inputs[shmem.my_pe()])
        inbox, share, reduced, gathered = (
            shmem.zeros(count * size, np.int32) for count in (1, 1, 3, PES)
        )

        def group(pointer):
            ranks = [GlobalTensor(shmem.ptr(pointer, pe), shape) for pe in range(PES)]
            return pto.ParallelGroup(ranks, ROOT)

        def root():
            whole = GlobalTensor(gathered, (PES * shape[0], shape[1]))
            pto.tbroadcast(group(inbox), GlobalTensor(own, shape), *tiles(staging))
            pto.tgather(group(own), whole, *tiles(staging))
            pto.tscatter(group(share), whole, *tiles(staging))
            for number, op in enumerate(pto.ReduceOp):
                dst = GlobalTensor(reduced + number * size, shape)
                pto.treduce(group(own), dst, *tiles(1 + staging), op=op)

        if shmem.my_pe() == ROOT:
            on_device(root)
        shmem.control_barrier_all()
        return acl.read(inbox, size), acl.read(share, size), acl.read(reduced, 3 * size)

    inboxes, shares, reduced = zip(*passes(cosim, main, pes=PES), strict=True)
    np.testing.assert_array_equal(inboxes, [inputs[ROOT]] * PES)
    np.testing.assert_array_equal(shares, inputs)
    wanted = [inputs.sum(0), inputs.max(0), inputs.min(0)]
    np.testing.assert_array_equal(reduced[ROOT], np.concatenate(wanted))


def accumulate(drains):
    """PEs 1 and 2 each add to PE 0's words, and count themselves in."""

    def main():
        own = symmetric(np.full(32, shmem.my_pe(), np.int32))
        total, count = shmem.zeros(32, np.int32), shmem.zeros(1, np.int32)

        def body():
            if shmem.my_pe() == 0:
                pto.twait(count, 2, "ge")
                return cce.ld_dev(total + 31)
            far = GlobalTensor(shmem.ptr(total, 0), (4, 8))
            pto.tput(far, GlobalTensor(own, (4, 8)), *tiles(1), atomic_add=True)
            if drains:
                cce.pipe_barrier(cce.PIPE_ALL)
            return pto.tnotify(shmem.ptr(count, 0), 1, "atomic_add")

        return on_device(body)

    return main


def test_a_notify_orders_a_put_only_after_a_pipe_barrier(cosim):
    assert passes(cosim, accumulate(drains=True), pes=3)[0] == 3
    errors = run(cosim, accumulate(drains=False), pes=3).errors
    assert {error.kind for error in errors} == {"data-race"}


def grid_of_signals(notified):
    def main():
        grid = shmem.zeros(3 * 16, np.int32)

        def body():
            corner = GlobalTensor(grid + 1, (2, 2), (16, 1))
            if shmem.my_pe() == 1:
                before = pto.ttest(corner, 7, "eq")
                pto.twait(corner, 7, "eq")
                return before, pto.ttest(corner, 6, "gt"), pto.ttest(corner, 7, "lt")
            cce.spend(500)
            for word in notified:
                pto.tnotify(shmem.ptr(grid + word, 1), 7, "set")
            return None

        return on_device(body)

    return main


def test_a_wait_needs_every_signal_of_its_tensor(cosim):
    assert passes(cosim, grid_of_signals([18, 17, 2, 1]))[1] == (False, True, False)
    result = fails(cosim, grid_of_signals([1, 2, 18]), "deadlock", "to be == 7, and sees 0")
    assert "bytes 68..71" in result.errors[0].message


@pytest.mark.parametrize(("apart", "kinds"), [(0, ["data-race"]), (1, ["lost-write"]), (16, [])])
def test_two_ranks_that_set_signals_need_a_line_each(cosim, apart, kinds):
    def main():
        own = shmem.ptr(shmem.zeros(32, np.int32), 0) + apart * shmem.my_pe()
        on_device(lambda: pto.tnotify(own, 1 + shmem.my_pe(), "set"))

    assert [finding.kind for finding in run(cosim, main).findings] == kinds


def test_a_set_carries_the_data_before_it_from_turn_to_turn(cosim):
    def main():
        data, turn = shmem.zeros(16, np.int32), shmem.zeros(1, np.int32)
        me = shmem.my_pe()

        def body():
            for number in range(1, 4):
                pto.twait(turn, number - (me == 0), "ge")
                cce.st_dev(cce.ld_dev(data) + 1, shmem.ptr(data, 1 - me))
                pto.tnotify(shmem.ptr(turn, 1 - me), number, "set")
            return cce.ld_dev(data) if me else None

        return on_device(body)

    assert passes(cosim, main)[1] == 5
