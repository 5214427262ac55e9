"""What a command leaves unimported, so that it starts quickly."""

import subprocess
import sys

import pytest


def test_the_simulator_leaves_out_what_a_run_does_not_use(cli, write_program):
    write_program(
        """
        import sys
        assert not {"jschon", "pydantic", "_pytest"} & sys.modules.keys()
        import pytest
        with pytest.raises(ZeroDivisionError):
            1 / 0
        """
    )
    status, out, _ = cli("run", "k.py", "--sim", "icarus", "--pes", 1)
    assert status == 0, out


def test_amaranth_still_checks_later_schemas():
    code = """
from ascend_cosim.support.start_up import import_amaranth
import_amaranth()
from amaranth.lib.meta import Annotation
class Bad(Annotation):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "urn:x", "type": 3}
"""
    done = subprocess.run([sys.executable, "-c", code], check=False, capture_output=True, text=True)
    assert "InvalidSchema" in done.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["-h", "run"]])
def test_help_lists_every_command(cli, arguments):
    status, out, _ = cli(*arguments)
    assert status == 0 and "Run a program on the RTL" in out and "Check the toolchain" in out
