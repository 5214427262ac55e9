"""Memory that is zeroed and barely touched takes no room."""

import random

import numpy as np
import psutil
import pytest

from ascend_models import acl
from ascend_models.base.memory import Region
from ascend_models.engine.process import current
from ascend_models.events import content, filling
from tests.models.memory_only import MemoryOnly, run

SIZE = 128 << 20


def by_memset(window):
    acl.memset(window, 0, SIZE)


def by_a_stream(window):
    acl.memset_async(window, 0, SIZE)
    acl.synchronize_stream()


def by_a_copy(window):
    acl.write(window, np.zeros(SIZE, np.uint8))


def by_allocating_again(window):
    acl.free(window)
    again = current().pe.device_memory.allocate(SIZE, "the same memory", zeroed=True)
    assert again.address == window.address


@pytest.mark.parametrize("zero", [by_memset, by_a_stream, by_a_copy, by_allocating_again])
def test_a_zeroed_window_stays_sparse(zero):
    def main():
        window = acl.malloc(SIZE)
        for offset in (0, SIZE // 2, SIZE - 8):
            acl.memset(window + offset, 7, 8)
        before = psutil.Process().memory_info().rss
        zero(window)
        region = window.allocation.region
        words = [region.read(window.address + at, 8) for at in (0, SIZE // 2, SIZE - 8)]
        return psutil.Process().memory_info().rss - before, words

    outcome = run(main)
    ((grown, words),) = outcome.returns
    assert not outcome.findings and words == [bytes(8)] * 3 and grown < SIZE // 16


def test_a_stream_zeroes_host_memory_sparsely():
    def main():
        pinned, before = acl.malloc_host(SIZE), psutil.Process().memory_info().rss
        pinned[SIZE // 2] = 7
        acl.memset_async(pinned, 0, SIZE)
        acl.synchronize_stream()
        return psutil.Process().memory_info().rss - before < SIZE // 16, pinned[SIZE // 2]

    assert run(main).returns == ((True, 0),)


@pytest.mark.parametrize("seed", range(4))
def test_fills_and_sparse_writes_match_plain_ones(seed):
    rng, size, base = random.Random(seed), 1 << 20, 0x1000
    region = Region(base, MemoryOnly().map(0, base, size + 64)[64:])
    region.array[:] = 0xEE
    plain = region.array.copy()
    for _ in range(30):
        start = rng.randrange(size)
        length = min(rng.choice([1, 4096, 65536, rng.randrange(size)]), size - start)
        data = np.full(length, byte := rng.choice([0, 0, 5]), np.uint8)
        if rng.random() < 0.5:
            region.fill(base + start, length, byte)
            assert filling(byte, length) == content(data.tobytes())
        else:
            data[[rng.randrange(length) for _ in range(3)]] = 9
            region.write_sparsely(base + start, data.data)
        plain[start : start + length] = data
        np.testing.assert_array_equal(region.array, plain)
