"""Which thread or process is which PE, and what orders threads."""

import pytest

from ascend_models.base.errors import UsageError

from .harness import PROGRAMS, marked, passes, run

THREADS = PROGRAMS / "threads.cpp"


def only_finding(cosim, case, **options):
    result = run(cosim, THREADS, args=case, **options)
    assert len(result.findings) == 1, result.summary()
    return result.findings[0]


@pytest.mark.parametrize(
    ("case", "order"), [("threads", [0, 1]), ("processes", [1, 0]), ("one-thread", [1, 0])]
)
def test_one_main_drives_each_device_as_its_pe(cosim, capsys, case, order):
    passes(cosim, THREADS, args=case, pes=2)
    lines = [line for line in capsys.readouterr().out.splitlines() if " has " in line]
    assert lines == [f"[PE {pe}] device {pe} has {100 + pe}" for pe in order]


@pytest.mark.parametrize("way", ["condition", "lock", "atomic", "future", "barrier", "pipe"])
def test_threads_are_ordered_by_their_own_synchronisation(cosim, way):
    passes(cosim, THREADS, args=way)


def test_a_sleep_lets_a_kernel_run_and_orders_nothing(cosim):
    race = only_finding(cosim, "sleep")
    assert race.kind == "data-race"
    assert marked(THREADS, "write") | marked(THREADS, "read") <= {
        frame.line for site in race.sites for frame in site.stack
    }


@pytest.mark.parametrize("case", ["killed-child", "timeouts", "left-running"])
def test_signals_clocks_and_exit_work_as_on_a_host(cosim, case):
    assert passes(cosim, THREADS, args=case).cycles < 100_000


def test_a_run_with_threads_is_a_function_of_its_seed(cosim):
    cycles = [passes(cosim, THREADS, args="atomic", seed=seed).cycles for seed in (1, 1, 2)]
    assert cycles[0] == cycles[1] != cycles[2]


@pytest.mark.parametrize(
    ("case", "mark", "kind", "text"),
    [
        ("crash", "crash", "check-failed", "thread1: an uncaught exception of type int"),
        ("lock-twice", "locks", "deadlock", "waits for a mutex"),
        ("no-device", "no-device", "misuse", "aclrtSetDevice first, on each thread"),
    ],
)
def test_a_fault_in_a_thread_is_found_at_its_line(cosim, case, mark, kind, text):
    finding = only_finding(cosim, case)
    assert finding.kind == kind and text in finding.message
    assert marked(THREADS, mark) <= {frame.line for frame in finding.sites[0].stack}


@pytest.mark.parametrize(
    ("case", "options", "advice"),
    [
        ("one-thread", {"launch": "per-pe"}, "give --launch once"),
        ("one-thread", {}, "Raise --pes, or give --launch per-pe"),
        ("lock-twice", {"pes": 2}, "no thread selected the device of PE 1"),
    ],
)
def test_the_wrong_kind_of_launch_is_named(cosim, case, options, advice):
    assert advice in only_finding(cosim, case, **options).message


def test_one_main_cannot_be_told_its_pe(cosim):
    with pytest.raises(UsageError, match=r"cannot be given \{pe\}"):
        run(cosim, THREADS, args="{pe}", launch="once")


def test_main_gets_its_variables_and_its_folder(cosim, capsys, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "input.txt").write_text("found")
    (tmp_path / "cosim.toml").write_text(
        f'sources = ["{THREADS}"]\nargs = "surroundings"\nworkdir = "data"\n'
        'env = { WHO = "{pe}/{pes}" }\n'
    )
    passes(cosim, tmp_path, pes=2)
    assert "[PE 0] 0/2 found\n[PE 1] 1/2 found\n" in capsys.readouterr().out
