import pytest

from ascend_cosim.support.errors import ToolchainError
from ascend_dev.perf.parts import _command


def test_a_commands_memory_leaves_out_the_benchmarks_own(tmp_path):
    ballast = b"x" * 300_000_000
    _, megabytes = _command(tmp_path, "--help")
    assert 0 < megabytes < len(ballast) / 1e6


def test_a_command_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(ToolchainError, match="ascend-cosim run nothing failed"):
        _command(tmp_path, "run", "nothing")
