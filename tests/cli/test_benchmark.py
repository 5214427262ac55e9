import pytest

from ascend_cosim import run
from ascend_cosim.support.errors import ToolchainError
from ascend_dev.perf.commands import Command, cost_of
from ascend_dev.perf.tiled_all_reduce import tiled_all_reduce


def test_a_commands_memory_leaves_out_the_benchmarks_own(tmp_path):
    ballast = b"x" * 300_000_000
    assert 0 < cost_of(Command(["--help"]), tmp_path).megabytes < len(ballast) / 1e6


def test_a_command_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(ToolchainError, match="ascend-cosim run nothing failed"):
        cost_of(Command(["run", "nothing"]), tmp_path)


def test_the_all_reduces_probe_sends_half_the_matrix_twice_each_way():
    result = run(tiled_all_reduce, chip="950", pes=2, params={"tiles_down": 4}, check=False)
    matrix_flits, signals = 4 * 128 * 1536 * 2 // 64, 2 * 24
    sent = [link.payload_flits for link in result.links if link.plane == "request"]
    assert result.passed and sent == [pytest.approx(matrix_flits, abs=2 * signals)] * 2
