"""The SHMEM and SYNCALL workloads: silent at their defaults and their edges, and not past them."""

from pathlib import Path

import pytest

from ascend_hdl.formats import ccu_ports, udma
from ascend_models import UsageError, workloads
from ascend_models.engine.process import current
from ascend_models.workloads import producer_consumer, syncall
from tests.models.harness import passes, run

NAMES = [
    "allgather",
    "putsignal",
    "syncall",
    "streams",
    "atomic-ring",
    "mte-allgather",
    "producer-consumer",
    "team-allgather",
    "moe",
    "corners",
]


def silent(cosim, name, **options):
    result = cosim.run(name, **options)
    assert not result.findings and not result.waived, result.summary()
    return result


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "seeds", [range(2), pytest.param(range(2, 12), marks=pytest.mark.long)], ids=["few", "many"]
)
def test_the_defaults(cosim, name, seeds):
    for seed in seeds:
        silent(cosim, name, seed=seed)


@pytest.mark.parametrize(
    ("name", "options", "params"),
    [
        ("allgather", {"pes": 2}, {"size": 1}),
        ("allgather", {"pes": 3}, {"size": 5001}),
        ("putsignal", {"pes": 2}, {"size": 1}),
        ("putsignal", {"pes": 3}, {"size": 5001}),
        ("syncall", {}, {"ratio": 1}),
        ("syncall", {}, {"mode": "soft"}),
        ("syncall", {"chip": "910B4"}, {"mode": "soft", "ratio": 1}),
        ("syncall", {"chip": "910B4"}, {"mode": "soft", "form": "counter"}),
        ("syncall", {"chip": "950PR_9579"}, {}),
        ("syncall", {"chip": "950PR_9579"}, {"mode": "soft", "ratio": 1}),
        ("streams", {"pes": 3}, {"size": 100}),
        ("atomic-ring", {"pes": 2}, {"rounds": 1}),
        ("mte-allgather", {"pes": 3}, {"size": 1}),
        ("mte-allgather", {"pes": 2, "chip": "910B1"}, {"size": 40001, "cores": 2}),
        ("producer-consumer", {"chip": "950"}, {"tiles": 3, "depth": 15, "blocks": 1}),
        ("producer-consumer", {}, {"tiles": 40, "depth": 15, "blocks": 1}),
        ("producer-consumer", {}, {"tiles": 3, "depth": 1}),
        ("team-allgather", {"pes": 7}, {"teams": 3, "size": 33}),
        ("team-allgather", {"pes": 2, "chip": "910B1"}, {"teams": 1}),
        ("moe", {"pes": 2}, {"tokens": 1, "hidden": 1}),
        ("moe", {"pes": 4}, {"tokens": 30, "hidden": 7}),
    ],
    ids=str,
)
def test_the_edges(cosim, name, options, params):
    silent(cosim, name, seed=3, params=params, **options)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "pes", "params"),
    [
        ("allgather", 2, {"size": "16MiB"}),
        ("putsignal", 32, {}),
        ("mte-allgather", 17, {"cores": 40, "size": 999}),
        ("team-allgather", 32, {"teams": 1}),
        ("moe", 2, {"tokens": 256, "hidden": 64}),
        ("moe", 16, {}),
    ],
    ids=str,
)
def test_the_limits(cosim, name, pes, params):
    silent(cosim, name, pes=pes, params=params)


@pytest.mark.long
def test_the_upstream_demos_allocation_is_too_small_from_17_pes_on(cosim):
    demo = Path(__file__).parents[3] / "examples" / "bugs" / "13_allocation_too_small.py"
    silent(cosim, demo, pes=16, params={"size": 64})
    errors = cosim.run(demo, pes=17, params={"size": 64}).errors
    assert {error.kind for error in errors} == {"access-fault"}


@pytest.mark.parametrize("ratio", [1, 2])
def test_syncall_gives_wrong_data_without_its_barriers(cosim, ratio):
    def main():
        syncall.run_exchange(ratio, barrier=lambda: None)

    (error,) = run(cosim, main, chip="910B1", pes=1, check=False).errors
    assert error.kind == "check-failed" and "some cores did not see every flag" in error.message


def test_the_producer_and_its_consumers_overlap(cosim):
    short, long = (
        silent(cosim, "producer-consumer", params={"tiles": tiles, "blocks": 1}).cycles
        for tiles in (5, 15)
    )
    costs = producer_consumer.MULTIPLY_CYCLES, producer_consumer.ACTIVATE_CYCLES
    assert max(costs) <= (long - short) / 10 < sum(costs)


def test_moe_has_udma_and_ccu_traffic_at_the_same_time(cosim):
    def main():
        cycles = {udma.ISSUED: [], ccu_ports.TRANSFER: []}
        for port, seen in cycles.items():
            current().world.scheduler.on_record(
                port, lambda record, seen=seen: seen.append(record.cycle)
            )
        workloads.load("moe").main(hidden=64)
        return list(cycles.values())

    by_udma, by_ccu = passes(cosim, main, pes=4)[0]
    assert any(min(by_ccu) < cycle < max(by_ccu) for cycle in by_udma)


@pytest.mark.parametrize(
    ("name", "options", "text"),
    [
        ("allgather", {"pes": 1}, "must be 2 to 64"),
        ("putsignal", {"pes": 65}, "must be 2 to 64"),
        ("allgather", {"params": {"size": 0}}, "size must be 1 to 16777216"),
        ("putsignal", {"params": {"size": (16 << 20) + 1}}, "size must be 1 to 16777216"),
        ("allgather", {"pes": 32, "params": {"size": (4 << 20) + 1}}, "1 to 4194304 at 32 PEs"),
        ("allgather", {"chip": "910B1"}, "has no UDMA"),
        ("syncall", {"params": {"ratio": 3}}, "one of 1, 2"),
        ("syncall", {"chip": "950", "params": {"ratio": 1}}, "needs ratio=2"),
        ("streams", {"params": {"size": 6}}, "a multiple of 4"),
        ("team-allgather", {"pes": 2, "params": {"teams": 3}}, "teams must be 1 to 2"),
        ("producer-consumer", {"params": {"depth": 16}}, "1 to 15"),
        ("moe", {"pes": 17}, "must be 2 to 16"),
    ],
    ids=str,
)
def test_bad_input_is_refused_without_hardware(name, options, text):
    with pytest.raises(UsageError, match=text):
        workloads.load(name).settings(**options)


def test_exactly_4_gib_is_accepted():
    assert workloads.load("allgather").settings(pes=16, params={"size": "16MiB"}).pes == 16
