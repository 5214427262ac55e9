"""The hardware's rates are in simulated cycles, so they are exact and can be tested."""

from ascend_dev.perf.goals import goal_of
from ascend_dev.perf.parts import PARTS


def test_links_queues_and_the_ccu_reach_their_rates(tmp_path):
    figures = PARTS["rates"](tmp_path)
    assert len(figures) == 7
    assert {name: value for name, value in figures.items() if not goal_of(name, value)[1]} == {}
