"""The allocator, under random use."""

import random

from ascend_models.base.agents import Agent, AgentKind
from ascend_models.base.origin import Origin
from ascend_models.engine.memory import Allocator, Memory
from ascend_models.events import Observer
from tests.models.memory_only import MemoryOnly


def test_allocations_never_overlap_and_free_space_merges():
    rng, memory, live = random.Random(0), Memory(0, MemoryOnly(), Observer()), []
    heap = Allocator(memory, memory.map(1 << 20, 1 << 20), "the heap", granule=16)
    for _ in range(300):
        if live and rng.random() < 0.45:
            heap.free(
                live.pop(rng.randrange(len(live))), Agent(0, "host", AgentKind.HOST), Origin()
            )
            continue
        alignment = 1 << rng.randrange(9)
        new = heap.allocate(rng.randint(1, 500), "some", alignment, zeroed=True)
        assert new.address % max(alignment, 16) == 0
        assert new.region.read(new.address, new.size) == bytes(new.size)
        assert all(new.end <= old.address or old.end <= new.address for old in live)
        new.region.write(new.address, b"x" * new.size)
        live.append(new)
        assert all(memory.find(each.end - 1) is each for each in live)
    for each in live:
        heap.free(each, Agent(0, "host", AgentKind.HOST), Origin())
    assert heap.allocate(1 << 20, "all").address == 1 << 20
