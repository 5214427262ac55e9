"""The barrier of vector cores, against the same steps made of plain flag stores and polls."""

import random

import numpy as np
import pytest

from ascend_models import Pointer, acl, cce, kernel
from ascend_models.aicore.core import current_core
from ascend_models.aicore.uncached import poll_until
from ascend_models.events import Observer
from ascend_models.run import run_program
from ascend_models.settings.programs import program
from ascend_models.shmem import core_barrier
from ascend_models.shmem.signals import set_flag_word
from tests.models.memory_only import MemoryOnly, kinds, run

WORDS = 16
LINES_OF_THE_CACHE = 512


def pools(pe):
    return {}


def software_core_barrier(core):
    cores = core.launch.blocks
    steps, pool = (cores - 1).bit_length(), core.pe.state(pools)
    if not pool:
        for name, size in (("flags", cores * steps * 64), ("counter", 64)):
            memory = core.pe.device_memory.allocate(size, name, 1, True, checked=name == "flags")
            pool[name] = Pointer(memory).cast(np.int32)
    count = pool["counter"][0] + 1
    for step in range(steps):
        ahead = (core.index + (1 << step)) % cores
        set_flag_word(pool["flags"] + (ahead * steps + step) * WORDS, count)
        own = pool["flags"] + (core.index * steps + step) * WORDS
        wanted = f"the launch's other vector cores to reach core barrier {count}"
        poll_until(core, own, {count, count + 1}.__contains__, wanted)
    pool["counter"][0] = count


# The checker treats a library's flags in a way of their own, and knows a library by its file.
software_core_barrier.__code__ = software_core_barrier.__code__.replace(
    co_filename=core_barrier.__file__
)


def random_program(seed, barrier):
    rng = random.Random(seed)
    cores, rounds = rng.randint(2, 9), 3
    slip = rng.choice([None, None, "dcci", "barrier", "quiet", "flag", "return", "full cache"])
    culprit = rng.randrange(cores), rng.randrange(rounds - 1)
    delays = [[rng.choice([0, 1, 7, 90]) for _ in range(rounds)] for _ in range(cores)]
    shifts = [rng.randrange(1, cores) for _ in range(rounds)]

    @kernel(ratio=(0, 1))
    def exchange(stored, copied, spare):
        me, tile = cce.get_block_idx(), cce.ubuf(0, np.int32)
        for turn in range(rounds):
            mistake = slip if (me, turn) == culprit else None
            if mistake == "return":
                return
            for line in range(LINES_OF_THE_CACHE if mistake == "full cache" else 0):
                spare[line * WORDS]
            cce.spend(delays[me][turn])
            tile[0] = stored[me * WORDS] = turn + 1
            if mistake != "dcci":
                cce.dcci(stored + me * WORDS)
            if mistake != "flag":
                cce.pipe_barrier(cce.PIPE_ALL)
            cce.copy_ubuf_to_gm(copied + me * WORDS, tile, 0, 1, 1, 0, 0)
            if mistake != "quiet":
                cce.pipe_barrier(cce.PIPE_ALL)
            barrier(current_core())
            for each in (stored, copied):
                cce.dcci(word := each + (me + shifts[turn]) % cores * WORDS)
                word[0]
            if (slip, turn) != ("barrier", culprit[1]):
                barrier(current_core())

    def main():
        sizes = cores, cores, LINES_OF_THE_CACHE
        buffers = [acl.malloc(64 * lines).cast(np.int32) for lines in sizes]
        for buffer, lines in zip(buffers, sizes, strict=True):
            acl.memset(buffer, 0, 64 * lines)
        for _ in range(2):
            exchange[cores](*buffers)
        acl.synchronize_stream()

    return main, slip


@pytest.mark.parametrize("seed", range(24))
def test_it_has_the_cycles_and_the_findings_of_plain_flags(seed):
    outcomes = []
    for barrier in (core_barrier.software_core_barrier, software_core_barrier):
        main, slip = random_program(seed, barrier)
        outcomes.append(run(main, seed=seed % 3))
    assert outcomes[0] == outcomes[1]
    assert outcomes[0].passed == (slip in (None, "full cache"))


def test_it_does_not_order_a_store_to_ub_before_a_copy():
    @kernel(ratio=(0, 1))
    def store_then_copy(out):
        tile = cce.ubuf(0, np.int32)
        tile[0] = 1
        core_barrier.software_core_barrier(current_core())
        cce.copy_ubuf_to_gm(out + cce.get_block_idx() * WORDS, tile, 0, 1, 1, 0, 0)

    def main():
        store_then_copy[3](acl.malloc(3 * 64).cast(np.int32))
        acl.synchronize_stream()

    assert kinds(run(main)) == ["data-race"]


def test_the_checker_hears_of_each_core_once():
    heard = []

    class Listener(Observer):
        def arrived(self, agent, *_):
            heard.append(agent.name)

        flag_write = flag_read = arrived

    def main():
        kernel(ratio=(0, 1))(lambda: core_barrier.software_core_barrier(current_core()))[48]()
        acl.synchronize_stream()

    target = program(chip="910B1")(main)
    run_program(MemoryOnly(), target, target.settings(), [lambda now: Listener()])
    assert sorted(heard) == sorted(f"aiv{index}" for index in range(48))
