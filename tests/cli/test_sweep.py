"""``sweep``: its grid, its bandwidths and its files."""

import csv
from dataclasses import replace
from pathlib import Path

import pytest

from ascend_cosim.regression.sweep import Axis, measure
from ascend_cosim.runs.request import make_request
from ascend_cosim.runs.target import find_target
from ascend_models.settings.options import Options
from tests.cli.test_regression import ICARUS, made_up

SPEND = """
@kernel(ratio=(0, 1))
def work():
    cce.spend(size * (2 if algo == "slow" else 1))
stream = acl.create_stream()
work[1, stream]()
acl.synchronize_stream(stream)
"""
PARAMETERS = "size=1, algo='quick'"
FLAGS = (*ICARUS, "--out", "out", "-j1")


def csv_rows():
    with Path("out/sweep.csv").open() as file:
        return list(csv.DictReader(file))


def test_sweep_writes_a_table_a_csv_and_a_plot(cli, write_program):
    write_program("assert size != 256\n" + SPEND, "$x^$.py", PARAMETERS)
    status, out, _ = cli(
        "sweep", "$x^$.py", *FLAGS, "--vary", "size=64..1K*4", "--traffic", "sendrecv:size"
    )

    assert status == 1
    small, failed, large = csv_rows()
    assert int(large["cycles"]) - int(small["cycles"]) == 1024 - 64
    assert (failed["size"], failed["algbw"], failed["check"]) == ("256", "", "check-failed")
    bandwidth = f"{1024 / int(large['cycles']):.2f}"
    assert ["1024", large["cycles"], bandwidth, bandwidth, "ok"] in map(str.split, out.splitlines())
    assert large["us"] == "" and Path("out/sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_grid_with_strings_in_microseconds(cli, write_program):
    write_program(SPEND, parameters=PARAMETERS)
    axes = ("--vary", "size=1850,18500", "--vary", "algo=quick,slow")
    status, out, _ = cli(
        "sweep",
        "k.py",
        *FLAGS,
        *axes,
        "--timing=device",
        "-t",
        "launch=1850",
        "--traffic=allgather:size",
    )

    times = {(row["algo"], row["size"]): float(row["us"]) for row in csv_rows()}
    wanted = {
        ("quick", "1850"): 2,
        ("quick", "18500"): 11,
        ("slow", "1850"): 3,
        ("slow", "18500"): 21,
    }
    assert status == 0 and times == pytest.approx(wanted, abs=0.005)
    lines = [line.split() for line in out.splitlines()]
    assert ["#", "(B)", "(us)", "(GB/s)", "(GB/s)"] in lines
    assert ["slow", "18500", "21.00", "1.76", "0.88", "ok"] in lines


def test_a_name_gives_no_bandwidth(cli, write_program):
    write_program(SPEND, "allgather.py", PARAMETERS)
    status, out, _ = cli("sweep", "allgather.py", *FLAGS, "--vary", "algo=quick,=slow")
    assert status == 0 and "declare its bytes" in out
    assert [(row["value"], row["busbw"]) for row in csv_rows()] == [("quick", ""), ("'=slow", "")]


@pytest.mark.parametrize(
    ("traffic", "algbw", "busbw"),
    [
        ("allgather:size", 40, 30),
        ("allreduce: size * pes", 40, 60),
        ("alltoall:500*2", 40, 30),
        ("broadcast:size", 10, 10),
    ],
)
def test_bandwidth_follows_nccl_tests(write_program, traffic, algbw, busbw):
    file, axes = write_program("pass", parameters="size=1"), [Axis.parse("size=1000")]
    options = {"pes": 4, "params": {"size": 1000}, "traffic": traffic}
    attempt = made_up(file, cycles=900, device_cycles=100, **options)
    row = measure(attempt, axes)
    assert (row.cycles, row.algbw, row.busbw) == (100, algbw, busbw)
    assert measure(replace(attempt, result=None), axes).check == "crash"


def test_a_workload_declares_its_own_traffic():
    assert make_request("ccu-allreduce", Options()).traffic.operation == "allreduce"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("pes=2,3,2", (2, 3)),
        ("size=1K..4K", (1024, 2048, 4096)),
        ("n=0,1..30*5", (0, 1, 5, 25)),
        ("mode=push, 0.5,../file", ("push", "0.5", "../file")),
    ],
)
def test_values_of_an_axis(text, values):
    assert Axis.parse(text).values == values


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--vary size=1 --vary size=2", "size is varied twice"),
        ("--vary size=1..1G --vary a=1..1G --vary b=1..1G", "29,791 runs"),
        ("--vary size=1,", "cannot vary"),
        ("--vary pes=two", "'two'"),
        ("--vary chip=910B1,911", "unknown chip '911'"),
        ("--traffic gather", "OPERATION:BYTES"),
        ("--traffic allgather:count", "one of size, algo, pes"),
        ("--traffic allgather:algo", "cannot be 'quick'"),
    ],
)
def test_refusals(cli, write_program, arguments, cause):
    write_program("pass", parameters=PARAMETERS)
    status, _, err = cli("sweep", "k.py", *arguments.split())
    assert status == 2 and cause in err


def test_a_cpp_project_declares_its_traffic():
    Path("k.cpp").write_text("int main() {}")
    settings = 'args = "{count}"\nparams = { count = 3 }\ntraffic = "allreduce:4*count"'
    Path("cosim.toml").write_text(f'sources = ["k.cpp"]\n{settings}')
    with find_target("cosim.toml").load(Options()) as program:
        found = program.settings()
    assert found.traffic.size(found.params, found.pes) == 12
