"""The UDMA driver follows a ring that the kernel fills itself, with no word from the library."""

import numpy as np
import pytest

from ascend_models import acl, cce, shmem
from ascend_models.aicore.core import current_core
from ascend_models.drivers.udma.wqe import Route, encode
from ascend_models.shmem import Opcode, WorkRequest
from ascend_models.shmem.library import library
from tests.models.harness import fails, on_device, passes, run, symmetric

DEPTH, EID, CQE_OWNER = 8, 7, 4


class OwnRing:
    """A queue from PE 0 to PE 1, as a library other than ours would drive it."""

    def __init__(self):
        self.queue = current_core().pe.udma.open_queue(1, EID, DEPTH, DEPTH)
        self.route, self.head = Route(EID, 2, *library().heaps[1].token), 0

    def post(self, *requests):
        for request in requests:
            wqe = np.frombuffer(encode(request, self.route, self.head, DEPTH), np.uint64)
            slot = (self.queue.sq + 64 * self.head).cast(np.uint64)
            for index, word in enumerate(wqe):
                slot[index] = word
            cce.dcci_cachelines(slot, wqe.nbytes)
            self.head += wqe.nbytes // 64
        cce.st_dev(self.head, self.queue.doorbell)

    def reap(self, cqes):
        last = (self.queue.cq + 64 * (cqes - 1)).cast(np.uint32)
        while not cce.ld_dev(last) & CQE_OWNER:
            pass
        cce.st_dev(cqes, self.queue.cq_doorbell)


def two_puts(reaped, size=64):
    """One doorbell sends two halves and a signal. The sender then reuses the second half."""

    def main():
        outbox, signal = symmetric(np.arange(128, dtype=np.uint8)), shmem.zeros(8, np.uint64)
        inbox = shmem.zeros(128, np.uint8)

        def send():
            ring, far = OwnRing(), shmem.ptr(inbox, 1)
            notify = (shmem.ptr(signal, 1), 5)
            ring.post(
                WorkRequest(Opcode.WRITE, far, [(outbox, 64)]),
                WorkRequest(
                    Opcode.WRITE_WITH_NOTIFY, far + 64, [(outbox + 64, size)], signal=notify
                ),
            )
            ring.reap(reaped)
            cce.st_dev(0, outbox + 64)

        def receive():
            shmem.wait_until(signal, shmem.CMP_EQ, 5)
            return inbox[127]

        got = on_device(receive if shmem.my_pe() else send)
        shmem.control_barrier_all()
        return got

    return main


def test_the_signal_and_the_cqes_give_order(cosim):
    assert passes(cosim, two_puts(reaped=2)) == [None, 127]


def test_a_cqe_that_was_not_read_orders_nothing(cosim):
    result = fails(cosim, two_puts(reaped=1), "data-race", "no udma_quiet(1) between")
    assert {site.stack[0].function for site in result.errors[0].sites} == {"post", "send"}


def test_an_overrun_is_found_from_the_wqe_alone(cosim):
    fails(cosim, two_puts(reaped=2, size=72), "access-fault", "bytes 64..135 of the zeros at")


@pytest.mark.parametrize("reaps", [False, True])
def test_a_wqe_is_left_over_until_its_cqe_is_read(cosim, reaps):
    def main():
        word, old = shmem.zeros(1, np.uint64), acl.malloc(8)

        def body():
            ring, five = OwnRing(), (5).to_bytes(8, "little")
            ring.post(WorkRequest(Opcode.FAA, shmem.ptr(word, 1), [(old, 8)], operands=five))
            if reaps:
                ring.reap(1)

        if shmem.my_pe() == 0:
            on_device(body)

    kinds = [finding.kind for finding in run(cosim, main).findings]
    assert kinds == ([] if reaps else ["leftover"])
