"""The checker's data structures, against plain references."""

import random

import pytest

from ascend_models.base.agents import Agent, AgentKind
from ascend_models.check.clocks import MAX_IDLE_CHAINS, NOTHING, AgentClock, Chains
from ascend_models.check.shadow import Ranges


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
