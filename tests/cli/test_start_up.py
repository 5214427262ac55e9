"""What a command leaves unimported, so that it starts quickly."""

import subprocess
import sys

import pytest


def modules_after(code):
    command = [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def test_the_simulator_leaves_out_what_a_run_does_not_use():
    code = "from ascend_cosim.support.start_up import *; import_amaranth(); import_cocotb()"
    loaded = modules_after(f"{code}; import ascend_cosim.runs.worker.running")
    assert {"amaranth", "cocotb"} <= loaded and not {"jschon", "pydantic", "pytest"} & loaded


def test_amaranth_still_checks_later_schemas():
    code = """
from ascend_cosim.support.start_up import import_amaranth
import_amaranth()
from amaranth.lib.meta import Annotation
class Bad(Annotation):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "urn:x", "type": 3}
"""
    with pytest.raises(subprocess.CalledProcessError) as error:
        modules_after(code)
    assert "InvalidSchema" in error.value.stderr


@pytest.mark.parametrize("arguments", [["--help"], ["-h", "run"]])
def test_help_lists_every_command(cli, arguments):
    status, out, _ = cli(*arguments)
    assert status == 0 and "Run a program on the RTL" in out and "Check the toolchain" in out
