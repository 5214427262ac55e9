"""The compiled checker is what a simulator runs, and it does what its Python source does."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from ascend_cosim import ToolchainError, run, toolchain
from ascend_cosim.sim.cython import building
from ascend_cosim.support import compiled
from ascend_models import program
from ascend_models.base.compiled import MODULES

ROOT = Path(__file__).parents[2]
PYTEST_ON_COMPILED_MODELS = """
from ascend_cosim.support.compiled import prefer_compiled
prefer_compiled()
import sys, pytest, ascend_models.check.checker as checker
assert checker.__file__.endswith(".so")
sys.exit(pytest.main(sys.argv[1:]))
"""
QUICK = ("check", "aicore", "frontends", "shmem")
SLOW = sorted({each.parent.name for each in ROOT.glob("tests/models/*/test_*.py")} - {*QUICK})


@pytest.fixture(autouse=True)
def compiling_is_on(monkeypatch):
    monkeypatch.delenv(compiled.PLAIN_VARIABLE, raising=False)


def build(tmp_path):
    tools = toolchain.provide("verilator", print)
    return building.compiled_models(tools, tmp_path / "build.log", print)


@pytest.mark.parametrize(
    "folder", [*QUICK, *(pytest.param(each, marks=pytest.mark.long) for each in SLOW)]
)
def test_the_models_pass_their_own_tests(folder, tmp_path):
    options = "-qx", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'inner'}"
    done = subprocess.run(
        [sys.executable, "-c", PYTEST_ON_COMPILED_MODELS, *options, f"tests/models/{folder}"],
        cwd=ROOT,
        env=os.environ | {compiled.FOLDER_VARIABLE: str(build(tmp_path))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@program(chip="910B1", pes=1)
def kinds_of_file():
    import sys

    return {sys.modules[f"ascend_models.{name}"].__file__.rpartition(".")[2] for name in MODULES}


@pytest.mark.parametrize("sim", ["verilator", "icarus"])
def test_a_simulator_runs_it_by_default(sim):
    assert run(kinds_of_file, sim=sim).returns == ({"so"},)


def test_a_variable_asks_for_plain_python(monkeypatch):
    monkeypatch.setenv(compiled.PLAIN_VARIABLE, "1")
    assert run(kinds_of_file).returns == ({"py"},)


def test_without_pythons_headers_it_is_plain_python(monkeypatch, tmp_path):
    monkeypatch.setattr(compiled, "python_headers", lambda: tmp_path)
    assert run(kinds_of_file).returns == ({"py"},)
    assert f"{tmp_path} has no Python.h" in compiled.why_plain()


@program(chip="910B1", pes=1)
def fails_in_compiled_code():
    from ascend_models.base.ranges import Ranges

    bounds = Ranges()
    bounds.add(0, 1)
    bounds.covers(None, None)


def test_a_compiled_frame_is_not_taken_for_the_users():
    (error,) = run(fails_in_compiled_code).errors
    assert [frame.function for frame in error.sites[0].stack] == ["fails_in_compiled_code"]
    assert "ascend_models/base/ranges.py" in error.message


def test_an_edit_is_compiled_again(monkeypatch, tmp_path):
    monkeypatch.setattr(building, "cache", SimpleNamespace(entry=lambda kind, key, make: key))
    before, read = build(tmp_path), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda at: read(at) + b"#" * (at.name == "clocks.py"))
    assert build(tmp_path) != before


def test_a_failed_build_says_how_to_do_without(monkeypatch, tmp_path):
    (tmp_path / "Python.h").write_text("#error these headers are broken\n")
    monkeypatch.setattr(building, "python_headers", lambda: tmp_path)
    tools = toolchain.provide("verilator", print)
    monkeypatch.setenv("ASCEND_COSIM_CACHE", str(tmp_path / "cache"))
    with pytest.raises(ToolchainError, match=f"headers are broken.*{compiled.PLAIN_VARIABLE}=1"):
        building.compiled_models(tools, tmp_path / "build.log", print)
