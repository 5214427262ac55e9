"""What a command leaves unimported, so that it starts quickly."""

import subprocess
import sys

import pytest


def modules_after(code):
    command = [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"]
    return set(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split())


def test_the_simulator_needs_no_schema_library():
    code = "from ascend_cosim.support.start_up import import_amaranth; import_amaranth()"
    loaded = modules_after(f"{code}; import ascend_cosim.runs.worker.running")
    assert "amaranth" in loaded and not {"jschon", "pydantic"} & loaded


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
