from copy import deepcopy
from dataclasses import replace

import pytest

from ascend_cosim.bench import configured, run_bench
from ascend_cosim.bench.ccu import interpret, random_case
from ascend_cosim.bench.ccu.faults import FAULTS
from ascend_hdl.ccu import Ccu
from ascend_hdl.config.ccu import SMALL, CcuConfig
from ascend_hdl.formats.ccu import MissionStatus

from .harness import DIRECTED, RANDOM, Ranks, environment

SIZES = {"small": (configured(SMALL), 32), "full": (configured(CcuConfig()), 64)}


@pytest.mark.parametrize(
    ("size", "tests"),
    [
        ("small", None),
        ("full", "every_copy|own_arguments|largest_transfers|never_runs_dry"),
        pytest.param("full", None, marks=pytest.mark.long),
    ],
)
def test_directed(size, tests):
    config, data_bytes = SIZES[size]
    env = environment(config, data_bytes)
    run_bench(Ccu(config, data_bytes=data_bytes), DIRECTED, env=env, test_filter=tests)


@pytest.mark.long
def test_the_longest_loop():
    env = environment(SMALL, 32, iterations=8191)
    options = {"sim": "verilator", "test_filter": "count_every_iteration"}
    run_bench(Ccu(SMALL, data_bytes=32), DIRECTED, env=env, **options)


def run_random(size, ranks, missions=2, **options):
    config, data_bytes = SIZES[size]
    block = Ranks([Ccu(config, data_bytes=data_bytes) for _ in range(ranks)])
    env = environment(config, data_bytes, ranks, missions=missions)
    run_bench(block, RANDOM, env=env, **options)


def test_random_programs():
    run_random("small", ranks=2)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(2, 6))
def test_random_programs_at_full_size(seed):
    run_random("full", ranks=2, missions=7, sim="verilator", seed=seed)


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_are_race_free(seed):
    case = random_case(SMALL, seed, ranks=3, moves=10)
    twin = deepcopy(case)
    results = interpret(case, seed=1)
    assert (results, case) == (interpret(twin, seed=2), twin)
    endings = [ending for result in results for each in result.endings.values() for ending in each]
    assert {ending.status for ending in endings} == {MissionStatus.OK}


@pytest.mark.parametrize("index", range(len(FAULTS)))
def test_each_faulty_program_ends_as_listed(index):
    result, _ = interpret(random_case(SMALL, index, missions=0, faults=[index]))
    assert [ending.status for ending in result.endings[0][-2:]] == [FAULTS[index][0], 0]


@pytest.mark.parametrize(("name", "value"), [("missions", 17), ("ckes", 1000), ("operations", 3)])
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be .* not {value}"):
        replace(SMALL, **{name: value})
