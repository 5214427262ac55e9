"""Signals, waits and tests."""

import numpy as np
import pytest

from ascend_models import acl, cce, shmem
from ascend_models.shmem import CMP_EQ, CMP_GE, CMP_GT, CMP_LE, CMP_LT, CMP_NE, SIZE_MAX
from tests.models.harness import fails, on_device, passes, symmetric

CHIP = "910B1"


@pytest.mark.parametrize(
    ("cmp", "start", "near_miss", "hit"),
    [
        (CMP_EQ, 0, -4, -5),
        (CMP_NE, -5, -5, 3),
        (CMP_GT, -9, -5, 2),
        (CMP_GE, -9, -6, -5),
        (CMP_LT, 3, -5, -6),
        (CMP_LE, 3, -4, -5),
    ],
)
def test_each_comparison_with_minus_5_is_signed_and_exact(cosim, cmp, start, near_miss, hit):
    def main():
        signal = symmetric(np.array([start], np.int32))

        def send():
            for value in (near_miss, hit):
                cce.spend(500)
                shmem.signal_op(signal, value, shmem.SIGNAL_SET, 1)

        def receive():
            before = shmem.test(signal, cmp, -5)
            return before, shmem.signal_wait_until(signal, cmp, -5), shmem.test(signal, cmp, -5)

        return on_device(receive if shmem.my_pe() else send)

    assert passes(cosim, main, chip=CHIP)[1] == (False, hit, True)


@pytest.mark.parametrize("where", ["kernel", "host"])
def test_the_forms_over_several_words(cosim, where):
    def main():
        words = symmetric(np.array([1, 7, 7, 2, 7], np.uint16))
        status = symmetric(np.array([1, 1, 0, 1, 0], np.int32))
        values = symmetric(np.array([1, 0, 7, 0, 0], np.uint16))
        found = shmem.zeros(5, np.uint64)

        def some(call, *args):
            count = call(words, 5, found, *args)
            return [shmem.g(found + i, 0) for i in range(count)]

        def body():
            for form in ("wait_until", "test"):
                first, first_of = (getattr(shmem, f"{form}_any{v}") for v in ("", "_vector"))
                each, each_of = (getattr(shmem, f"{form}_some{v}") for v in ("", "_vector"))
                assert first(words, 5, None, CMP_EQ, 7) == 1
                assert first(words, 5, status, CMP_EQ, 7) == 2
                assert (
                    first(words, 5, [1] * 5, CMP_EQ, 7) == first(words, 0, None, 0, 7) == SIZE_MAX
                )
                assert first_of(words, 5, status, CMP_GT, values) == 4
                assert some(each, None, CMP_EQ, 7) == [1, 2, 4]
                assert some(each, [1] * 5, CMP_EQ, 7) == []
                assert some(each_of, None, CMP_EQ, values) == [0, 2]
            shmem.wait_until_all(words, 5, status, CMP_EQ, 7)
            shmem.wait_until_all_vector(words, 5, None, CMP_GE, values)
            assert shmem.test_all(words, 5, status, CMP_EQ, 7)
            assert not shmem.test_all(words, 5, None, CMP_EQ, 7)
            assert shmem.test_all_vector(words, 5, None, CMP_GE, values)
            assert not shmem.test_all_vector(words, 5, None, CMP_GT, values)
            assert shmem.test_any(words, 5, None, CMP_EQ, 3) == SIZE_MAX

        on_device(body) if where == "kernel" else body()

    passes(cosim, main, chip=CHIP, pes=1)


@pytest.mark.parametrize("style", ["any", "some", "test loop", "peer's address"])
def test_a_wait_sleeps_until_the_signal_and_then_may_read_the_data(cosim, style):
    def main():
        data, signals = shmem.zeros(1, np.int32), shmem.zeros(40, np.int32)
        found, home = shmem.zeros(40, np.uint64), 0 if style == "peer's address" else 1

        def send():
            cce.spend(3000)
            shmem.p(data, 99, 1)
            shmem.signal_op(signals + 33, 1, shmem.SIGNAL_ADD, home)

        def receive():
            if style == "any":
                assert shmem.wait_until_any(signals, 40, None, CMP_EQ, 1) == 33
            elif style == "some":
                assert shmem.wait_until_some(signals, 40, found, None, CMP_EQ, 1) == 1
            elif style == "test loop":
                while not shmem.test(signals + 33, CMP_EQ, 1):
                    pass
            else:
                shmem.signal_wait_until(shmem.ptr(signals + 33, 0), CMP_EQ, 1)
            return data[0]

        return on_device(receive if shmem.my_pe() else send)

    assert passes(cosim, main, chip=CHIP)[1] == 99


def test_every_core_that_adds_counts(cosim):
    def main():
        signal = shmem.zeros(1, np.int32)
        on_device(lambda: shmem.signal_op(signal, 2, shmem.SIGNAL_ADD, 0), blocks=5)
        shmem.barrier_all()
        return int(acl.read(signal, 1)[0])

    assert passes(cosim, main, chip=CHIP, seed=1) == [20, 0]


def test_a_wait_that_cannot_end_says_what_it_wants_and_sees(cosim):
    def main():
        shmem.signal_wait_until(symmetric(np.array([2], np.int32)), CMP_GE, 3)

    fails(cosim, main, "deadlock", "to be >= 3, and sees 2", chip=CHIP, pes=1)
