import pytest

from ascend_cosim.support.errors import ToolchainError
from ascend_dev.perf.commands import Command, cost_of


def test_a_commands_memory_leaves_out_the_benchmarks_own(tmp_path):
    ballast = b"x" * 300_000_000
    assert 0 < cost_of(Command(["--help"]), tmp_path).megabytes < len(ballast) / 1e6


def test_a_command_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(ToolchainError, match="ascend-cosim run nothing failed"):
        cost_of(Command(["run", "nothing"]), tmp_path)
