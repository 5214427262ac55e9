"""The checker's data structures and the allocator, against plain references."""

import random

import pytest

from ascend_models.base.agents import Agent, AgentKind
from ascend_models.base.origin import Origin
from ascend_models.check.clocks import MAX_IDLE_CHAINS, NOTHING, AgentClock, Chains
from ascend_models.check.shadow import Ranges
from ascend_models.engine.memory import Allocator, Memory
from ascend_models.events import Observer

from .memory_only import MemoryOnly


@pytest.mark.parametrize("seed", range(5))
def test_ranges_match_a_set(seed):
    rng, ranges, reference = random.Random(seed), Ranges(), set()
    for _ in range(300):
        low, high = sorted(rng.sample(range(40), 2))
        span = set(range(low, high))
        assert ranges.covers(low, high) == (span <= reference)
        assert {at for part in ranges.within(low, high) for at in range(*part)} == span & reference
        if rng.random() < 0.5:
            ranges.add(low, high)
            reference |= span
        else:
            ranges.remove(low, high)
            reference -= span


@pytest.mark.parametrize("seed", range(3))
def test_clocks_match_dictionaries(seed):
    rng, pool = random.Random(seed), [(NOTHING, {})] * 8
    for tick in range(1, 600):
        (clock, ours), (other, theirs) = rng.sample(pool, 2)
        chain = rng.randrange(200)
        clock = clock.joined(other).stamped(chain, tick)
        ticks = {c: max(ours.get(c, 0), theirs.get(c, 0)) for c in ours | theirs} | {chain: tick}
        assert all(clock.tick_of(c) == ticks.get(c, 0) for c in range(200))
        pool[rng.randrange(8)] = (clock, ticks)


def test_operations_that_nobody_waits_for_use_bounded_room():
    chains = Chains()
    for _ in range(3 * MAX_IDLE_CHAINS):
        actor = AgentClock(Agent(0, "udma", AgentKind.WQE), chains)
        actor.stamp()
        actor.end()
    assert chains.count == MAX_IDLE_CHAINS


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
