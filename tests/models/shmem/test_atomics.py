"""Atomics, by each engine."""

import ml_dtypes
import numpy as np
import pytest

from ascend_models import acl, cce, shmem
from tests.models.harness import fails, on_device, passes, symmetric, warns

INTEGERS = [np.int32, np.uint32, np.int64, np.uint64]


def steps(big):
    """Each call, its arguments, and what it does to a word, from Python's own arithmetic."""
    return [
        ("fetch", [], lambda word: word),
        ("fetch_add", [big], lambda word: word + big),
        ("fetch_inc", [], lambda word: word + 1),
        ("add", [-3], lambda word: word - 3),
        ("inc", [], lambda word: word + 1),
        ("swap", [41], lambda word: 41),
        ("compare_swap", [40, 9], lambda word: word),
        ("compare_swap", [41, big], lambda word: big),
        ("set", [-2], lambda word: -2),
        ("fetch_and", [0x7F0], lambda word: word & 0x7F0),
        ("fetch_or", [0x1011], lambda word: word | 0x1011),
        ("fetch_xor", [-1], lambda word: ~word),
        ("and", [~0x2000], lambda word: word & ~0x2000),
        ("or", [0x30], lambda word: word | 0x30),
        ("xor", [0x55], lambda word: word ^ 0x55),
    ]


@pytest.mark.parametrize(
    ("prefix", "dtype", "target", "where"),
    [
        *(("udma_", dtype, 1, "kernel") for dtype in INTEGERS),
        *(("mte_", dtype, 1, "kernel") for dtype in INTEGERS),
        ("", np.int32, 1, "kernel"),
        ("", np.uint64, 1, "host"),
    ],
)
def test_each_atomic_gives_the_old_value_and_leaves_the_new(cosim, prefix, dtype, target, where):
    bits, is_signed = 8 * np.dtype(dtype).itemsize, np.dtype(dtype).kind == "i"

    def wrapped(value):
        return int.from_bytes((value % (1 << bits)).to_bytes(bits // 8), signed=is_signed)

    def main():
        words = symmetric(np.array([11, 100, 12], dtype))

        def body():
            word = 100
            for name, args, effect in steps(big=(1 << bits - 1) - 5):
                if prefix == "mte_" and name.endswith(("and", "or")):
                    continue
                if prefix == "mte_" and is_signed and name.endswith(("swap", "set")):
                    continue
                old = getattr(shmem, f"{prefix}atomic_{name}")(words + 1, *args, target)
                assert old == (word if "fetch" in name or "swap" in name else None), name
                shmem.udma_quiet(target)
                shmem.quiet()
                word = wrapped(effect(word))
            return word

        last = None
        if shmem.my_pe() == 0:
            last = on_device(body) if where == "kernel" else body()
        shmem.barrier_all()
        return last, acl.read(words, 3).tolist()

    returns = passes(cosim, main)
    assert returns[target][1] == [11, returns[0][0], 12]
    assert returns[1 - target][1] == [11, 100, 12]


@pytest.mark.parametrize(
    "dtype", [np.int8, np.int16, np.int32, np.float16, ml_dtypes.bfloat16, np.float32]
)
def test_adds_by_copy_from_several_cores_all_count(cosim, dtype):
    def main():
        total = shmem.zeros(1, dtype)

        def body():
            for value in (1, 2, 4):
                shmem.atomic_add(total, value, 0)
                shmem.quiet()
            shmem.barrier_all_vec()

        on_device(body, blocks=3)
        return float(acl.read(total, 1)[0])

    assert passes(cosim, main, chip="910B1", seed=1) == [42, 0]


def test_float_adds_in_flight_warn_of_the_scratch_word_and_keep_their_operands(cosim):
    def main():
        shmem.init_attr(sq_depth=8)
        total, peer = shmem.zeros(1, np.float32), 1 - shmem.my_pe()

        def body():
            for power in range(20):
                shmem.udma_atomic_add(total, 2.0**power, peer)
            shmem.udma_quiet(peer)
            shmem.barrier_all_vec()
            return shmem.atomic_swap(total, 0.5, 1 - peer)

        return on_device(body), float(acl.read(total, 1)[0])

    assert warns(cosim, main, "one scratch word", seed=1) == [(2**20 - 1, 0.5)] * 2


def test_a_fetch_beside_adds_in_flight_warns_and_is_not_confused(cosim):
    def main():
        words, peer = symmetric(np.array([1000, 7], np.int64)), 1 - shmem.my_pe()

        def body():
            for _ in range(8):
                for _ in range(3):
                    shmem.udma_atomic_inc(words, peer)
                assert shmem.udma_atomic_fetch(words + 1, peer) == 7

        on_device(body)

    warns(cosim, main, "one scratch word", seed=2)


@pytest.mark.parametrize("seed", range(2))
def test_a_lock_made_of_atomics_orders_what_it_guards(cosim, seed):
    def main():
        lock, total = shmem.zeros(1, np.int64), shmem.zeros(1, np.int32)
        me = shmem.my_pe()
        compare_swap = shmem.udma_atomic_compare_swap if me else shmem.atomic_compare_swap

        def body():
            for _ in range(2):
                while compare_swap(lock, 0, me + 1, 0):
                    pass
                shmem.p(total, shmem.g(total, 0) + 1, 0)
                assert compare_swap(lock, me + 1, 0, 0) == me + 1
            shmem.barrier_all_vec()

        on_device(body)
        return int(acl.read(total, 1)[0])

    assert passes(cosim, main, pes=4, seed=seed) == [8, 0, 0, 0]


def test_an_endless_poll_by_atomics_is_a_deadlock(cosim):
    def main():
        word = shmem.zeros(1, np.int32)

        def body():
            while shmem.udma_atomic_fetch(word, 1) != 1:
                cce.spend(1)

        if shmem.my_pe() == 0:
            on_device(body)

    fails(cosim, main, "deadlock", "in a loop that keeps reading 0", poll_limit=20)


def test_a_lock_that_is_never_released_is_a_deadlock(cosim):
    def main():
        lock = shmem.zeros(1, np.int32)

        def body():
            while cce.atomic_exch(lock, 1):
                pass

        on_device(body, blocks=2)

    fails(cosim, main, "deadlock", "nothing can progress", max_cycles=50_000)


def test_the_poll_limit_stops_many_loops_that_keep_the_rtl_busy(cosim):
    def main():
        word = shmem.ptr(shmem.zeros(1, np.int32), 1 - shmem.my_pe())

        def body():
            tries = 0
            while not cce.ld_dev(word):
                tries += 1

        on_device(body, blocks=8)

    fails(cosim, main, "deadlock", "raise --poll-limit", poll_limit=30, max_cycles=50_000)


@pytest.mark.parametrize("name", ["and", "swap", "set"])
def test_the_first_read_of_an_atomic_does_not_order_it_after_the_write_that_it_saw(cosim, name):
    def main():
        word = shmem.zeros(1, np.int32)
        if shmem.my_pe():
            acl.write(word, [7])
        else:
            on_device(lambda: getattr(shmem, f"udma_atomic_{name}")(word, 5, 1))

    fails(cosim, main, "data-race", f"udma_atomic_{name}")
