"""The Makefile, the lock files and the wheel."""

import os
import re
import shutil
import subprocess
import tomllib
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from ascend_cosim.toolchain.locked import LOCKS

ROOT = Path(__file__).parents[2]
SOURCE_ROOTS = {"ascend_hdl": "hdl", "ascend_models": "pymodels", "ascend_cosim": "tb"}


@pytest.fixture
def make(tmp_path):
    """Runs the Makefile with a command line that only prints its arguments, one to a line."""
    for name in ("Makefile", "pyproject.toml", "uv.lock"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("ascend-cosim", "python", "pytest"):
        program = tmp_path / ".venv/bin" / name
        program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" ${WAVES:+leaked}\n')
        program.chmod(0o755)
    for stamp in (".run", ".dev"):
        (tmp_path / ".venv" / stamp).touch()

    def run(*arguments, **variables):
        environment = {"PATH": os.environ["PATH"], **variables}
        output = subprocess.check_output(["make", *arguments], cwd=tmp_path, env=environment)
        return output.decode().splitlines()

    return run


def test_make_variables_become_options(make):
    variables = (
        "SIM=icarus",
        "CHIP=950",
        "PES=4",
        "SEED=0",
        "SIZE=4K",
        "WAVES=1",
        "PARAMS=a=1 b=2",
    )
    assert make("sim", "TEST=syncall", *variables) == [
        *("run", "--sim=icarus", "--chip=950", "--pes=4", "--seed=0", "--param=size=4K"),
        *("--waves", "--param=a=1", "--param=b=2", "--", "syncall"),
    ]
    assert make("sim", "WAVES=0", SIZE="x86_64-conda-size") == ["run", "--", "allgather"]
    assert make("regress", "TEST=a b.py", "SEEDS=9") == ["regress", "--seeds=9", "--", "a b.py"]
    assert make("regress")[:4] == ["regress", "--", "-m", "long"]


def test_make_variables_stay_text(make, tmp_path):
    text = """a b'; touch x; "`touch x` $(shell touch x) $$HOME * # \\"""
    assert make("sim", f"TEST={text}", f"CHIP={text}") == ["run", f"--chip={text}", "--", text]
    assert make("sim", "PARAMS=* $(shell)")[1:3] == ["--param=*", "--param=$(shell)"]
    assert make("waves", TEST=text) == ["waves", "--", text]
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("lock", "hosts"),
    [
        (ROOT / "uv.lock", {"https://pypi.org", "https://files.pythonhosted.org"}),
        *((lock, {"https://conda.anaconda.org"}) for lock in sorted(LOCKS.iterdir())),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_locks_hold_only_public_addresses(lock, hosts):
    places = re.findall(r'\b(?:url|registry|path|conda)(?: = "|: )([^"\n]+)', lock.read_text())
    assert {"/".join(place.split("/")[:3]) for place in places} == hosts


def test_the_python_lock_meets_the_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = [*project["project"]["dependencies"], *project["dependency-groups"]["dev"]]
    wanted += project["project"]["optional-dependencies"]["cluster"]
    packages = tomllib.loads((ROOT / "uv.lock").read_text())["package"]
    for requirement in map(Requirement, wanted):
        versions = [each["version"] for each in packages if each["name"] == requirement.name]
        assert versions and all(each in requirement.specifier for each in versions), requirement


def test_the_wheel_has_every_source_file_and_only_our_three_packages(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert packed == {
        str(file.relative_to(ROOT / folder))
        for package, folder in SOURCE_ROOTS.items()
        for file in (ROOT / folder / package).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
    }


def test_an_editable_install_does_not_expose_the_source_roots(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["editable"])
    archive = zipfile.ZipFile(wheel)
    [paths] = [name for name in archive.namelist() if name.endswith(".pth")]
    folders = archive.read(paths).decode().splitlines()
    assert set(folders) == {str(ROOT.resolve() / folder) for folder in SOURCE_ROOTS.values()}
