"""A checkout of SHMEM in place of our device library. tiny_shmem stands in for the vendor's."""

from enum import IntEnum

import numpy as np
import pytest

from ascend_models import acl, cpp, program, shmem
from tests.cpp.harness import PROGRAMS, finds, marked, passes, run

LIBRARY = PROGRAMS / "tiny_shmem"
PROGRAM = PROGRAMS / "shmem" / "on_tiny_library.cpp"

Bug = IntEnum(
    "Bug",
    "NONE NO_DCCI_OF_WQE NO_DCCI_OF_SECOND_BLOCK WRONG_TOKEN LONG_WQE NO_CQ_DOORBELL "
    "BARRIER_SKIPS_PEER NO_DCCI_OF_FLAG",
    start=0,
)


def options(part, bug=Bug.NONE, pes=2):
    arguments = f"{{pes}} {{pe}} {part} {bug:d}"
    return {
        "chip": "950",
        "pes": pes,
        "args": arguments,
        "library": LIBRARY,
    }


@pytest.mark.parametrize("part", ["relay", "signal", "host-calls", "again"])
def test_the_checkouts_own_wqes_and_barriers_move_the_data_and_give_order(cosim, part):
    passes(cosim, PROGRAM, **options(part, pes=3))


@pytest.mark.parametrize(
    ("part", "bug", "kind", "text"),
    [
        ("relay", Bug.NO_DCCI_OF_WQE, "stale-read", "the UDMA send ring"),
        ("signal", Bug.NO_DCCI_OF_SECOND_BLOCK, "stale-read", "the UDMA send ring"),
        ("relay", Bug.LONG_WQE, "access-fault", "which has 8 bytes"),
        ("relay", Bug.NO_CQ_DOORBELL, "data-race", "aclshmem_putmem"),
        ("relay", Bug.BARRIER_SKIPS_PEER, "data-race", "aclshmem_putmem"),
        ("relay", Bug.NO_DCCI_OF_FLAG, "deadlock", "aclshmem_barrier"),
    ],
)
def test_a_bug_in_the_checkout_is_found_at_the_line_that_called_it(cosim, part, bug, kind, text):
    result = run(cosim, PROGRAM, **options(part, bug))
    found = [each for each in result.findings if each.kind == kind and text in each.message]
    assert found and not result.passed, result.summary()
    assert found[0].sites[0].file == str(PROGRAM)


def test_a_quiet_that_gives_up_at_a_failed_wqe_adds_no_race(cosim):
    finds(cosim, PROGRAM, "access-fault", "the token is wrong", **options("relay", Bug.WRONG_TOKEN))


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("roce", "does not model RoCE, which aclshmemx_roce_quiet needs"),
        ("before-init", "exists only from aclshmemx_init_attr"),
    ],
)
def test_a_call_that_nothing_would_answer_is_named(cosim, part, text):
    [finding] = run(cosim, PROGRAM, **options(part, pes=1)).findings
    assert text in finding.message
    assert finding.sites[0].line in marked(PROGRAM, part)


def test_a_python_host_shares_the_checkouts_barriers_and_queues(cosim):
    kernels = cpp.load(PROGRAM, library=LIBRARY)

    @program(chip="950", pes=2)
    def host():
        me = shmem.my_pe()
        own, inbox, total, copy = (shmem.zeros(1, np.uint64) for _ in range(4))
        acl.write(own, [100 + me])
        shmem.barrier_all()
        kernels.relay[1](own, inbox, total, np.int32([me, 1 - me, 1 - me]), Bug.NONE)
        acl.synchronize_device()
        shmem.put(copy, total, 1, 1 - me)
        shmem.barrier_all()
        return int(acl.read(copy, 1)[0])

    assert passes(cosim, host, chip="950", pes=2).returns == (500, 505)
