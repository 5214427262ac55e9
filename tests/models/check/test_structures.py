"""The checker's data structures, against plain references."""

import random
from bisect import bisect_right

import numpy as np
import pytest

from ascend_models.base.agents import Agent, AgentKind
from ascend_models.base.origin import Origin
from ascend_models.base.packing import Packed
from ascend_models.base.ranges import Ranges, count_up_to
from ascend_models.check.clocks import NOTHING, AgentClock, Chains, merged
from ascend_models.check.flags import _updated, _Word
from ascend_models.check.shadow import PAGE, WIDE_PAGE, Cell, Role, Shadow, Write
from ascend_models.events import Update


@pytest.mark.parametrize("seed", range(5))
def test_ranges_match_a_set(seed):
    rng, ranges, reference = random.Random(seed), Ranges(), set()
    for _ in range(300):
        low, high = sorted(rng.sample(range(40), 2))
        span = set(range(low, high))
        assert ranges.covers(low, high) == (span <= reference)
        assert ranges.meets(low, high) == bool(span & reference)
        start, end = ranges.around(low)
        assert (start < end) == (low in reference) and set(range(start, end)) <= reference
        assert start == end or not {start - 1, end} & reference
        assert {at for part in ranges.within(low, high) for at in range(*part)} == span & reference
        if rng.random() < 0.3:
            start = rng.randrange(40)
            ranges.paste(low, high, ranges, start)
            reference = reference - span | {at for at in span if at - low + start in reference}
        elif rng.random() < 0.5:
            ranges.add(low, high)
            reference |= span
        else:
            ranges.remove(low, high)
            reference -= span


@pytest.mark.parametrize("seed", range(6))
def test_a_shadow_with_wide_pages_matches_a_plain_array(seed):
    rng, shadow, unit = random.Random(seed), Shadow(), PAGE // 2
    per_wide = WIDE_PAGE // unit
    written, read = np.zeros((2, 12 * per_wide), int)
    for step in range(1, 15):
        edges = (per_wide * rng.randrange(12) + rng.choice([0, 0, 0, 1, 2, 77]) for _ in range(2))
        low, high = sorted(edges)
        start, end, action = low * unit, high * unit, rng.choice(["write", "read", "forget"])
        if action == "read":
            read[low:high] = step
            for cell in shadow.cells_of(start, end) if start < end else ():
                cell.reads[0] = step
            continue
        written[low:high], read[low:high] = step * (action == "write"), 0
        for part in [(start, end)] if action == "write" else list(shadow.touched(start, end)):
            for page, first, last in shadow.spans(*part):
                page.replace(first, last, Cell((step,) * (action == "write"), {}))
        for start, end, cell in shadow.as_it_stands(0, len(written) * unit):
            part = slice(start // unit, end // unit)
            assert set(written[part]) == set(cell.writes or [0])
            assert set(read[part]) == {cell.reads.get(0, 0)}
            assert shadow.writes_of(start, end) == cell.writes


def test_gigabytes_that_are_written_at_once_take_few_cells():
    shadow = Shadow()
    shadow.spans(512, 8 << 30)
    shadow.spans(1 << 30, (1 << 30) + 4)
    assert len(shadow.spans(512, 8 << 30)) < 2200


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


@pytest.mark.parametrize("seed", range(3))
def test_many_clocks_merge_as_dictionaries_do(seed):
    rng, pool = random.Random(seed), [(NOTHING, {})] * 60
    for tick in range(1, 200):
        members = rng.sample(range(60), rng.choice([1, 2, 5, 40]))
        met = merged([pool[member][0] for member in members])
        ticks = {c: max(pool[member][1].get(c, 0) for member in members) for c in range(150)}
        for member in members[: rng.randint(1, len(members))]:
            chain = rng.randrange(150)
            pool[member] = pool[member][0].joined(met).stamped(chain, tick), ticks | {chain: tick}
        clock, known = pool[members[0]]
        assert all(clock.tick_of(c) == known[c] for c in range(150))


@pytest.mark.parametrize("window", [1, 100, 600])
def test_chains_grow_with_the_operations_in_flight_and_no_further(window):
    chains, in_flight, known = Chains(), [], NOTHING
    for _ in range(20 * window):
        if len(in_flight) == window:
            known = known.joined(in_flight.pop(0))
        actor = AgentClock(Agent(0, "udma", AgentKind.WQE), chains)
        actor.learn(known)
        actor.stamp()
        assert actor.clock is known
        in_flight.append(actor.release())
        actor.end()
    assert window <= chains.count <= 1.2 * window


@pytest.mark.parametrize("count", [0, 1, 5, 3001])
def test_packed_numbers_come_back_and_a_loops_take_no_room(count):
    turns = (np.arange(1001)[:, None] * [2, 0, -8] + [1 << 62, -(1 << 63), 12345]).ravel()
    for numbers in (turns, np.random.default_rng(0).integers(-(1 << 63), 1 << 63, 3001)):
        np.testing.assert_array_equal(Packed(numbers[:count]).unpacked(), numbers[:count])
    assert Packed(turns[:count]).kept <= 6


@pytest.mark.parametrize("size", [1, 4, 8])
@pytest.mark.parametrize("before", [-1, -5, 1 << 6])
def test_an_add_to_a_flag_wraps_at_the_words_width(size, before):
    atomic = Write(
        AgentClock(Agent(0, "aiv0", AgentKind.CORE), Chains()), Role.ATOMIC, None, 0, size, Origin()
    )
    old, amount, new = (n.to_bytes(size, "little", signed=True) for n in (before, 3, before + 3))
    assert _updated(_Word(0, size, False), atomic, Update.ADD, amount, old) == new


def test_count_up_to_is_bisect_right():
    rng = random.Random(1)
    for length in range(40):
        bounds = sorted(rng.choices(range(1 << 47, (1 << 47) + 30), k=length))
        for address in range((1 << 47) - 1, (1 << 47) + 31):
            assert count_up_to(bounds, address) == bisect_right(bounds, address)
