"""Installing where there is nothing but Python: each test downloads and builds everything."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from ascend_cosim import Result

pytestmark = pytest.mark.long

ROOT = Path(__file__).parents[2]
UTILITIES = (
    "sh bash env make cat cp mv rm ln ls mkdir touch sed grep tr head dirname basename uname"
)
NETWORK_SETTINGS = ("PIP_", "UV_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


class Machine:
    """A home folder with a space in its name, and a PATH with no compiler and no simulator."""

    def __init__(self, root):
        self.home, self.temporary, tools = root / "a user", root / "tmp", root / "bin"
        for folder in (self.home, self.temporary, tools):
            folder.mkdir()
        for name in UTILITIES.split():
            (tools / name).symlink_to(shutil.which(name))
        (tools / "python3").symlink_to(Path(sys.executable).resolve())
        self.environment = {
            **{k: v for k, v in os.environ.items() if k.upper().startswith(NETWORK_SETTINGS)},
            "HOME": str(self.home),
            "TMPDIR": str(self.temporary),
            "PATH": str(tools),
        }

    def start(self, *command, cwd):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=cwd, env=self.environment, **options)

    def files(self):
        found = (*self.home.rglob("*"), *self.temporary.rglob("*"))
        return {file for file in found if not file.is_dir()}

    def install(self, requirement):
        """Returns the command, in a new environment."""
        venv = self.home / "an environment"
        uv = [sys.executable, "-m", "uv", "--quiet"]
        subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
        options = ["--compile-bytecode", "--python", venv / "bin/python"]
        subprocess.run([*uv, "pip", "install", *options, requirement], check=True)
        return venv / "bin/ascend-cosim"


def output_of(process):
    output, _ = process.communicate()
    assert process.returncode == 0, output
    return output


@pytest.fixture
def machine(tmp_path):
    yield Machine(tmp_path)
    shutil.rmtree(tmp_path)  # It holds over a gigabyte.


@pytest.fixture
def checkout(machine):
    """A git repository with the files of this one, as they are now."""
    copy = machine.home / "a checkout"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "__pycache__"))
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *command], check=True)
    return copy


def test_a_wheel_runs_and_writes_only_to_its_output_and_cache(machine, tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    command = machine.install(wheel)
    before = machine.files()
    outs = [machine.home / name for name in ("first run", "second run")]

    run = (command, "run", "allgather", "--pes", "2", "--waves", "--out")
    together = [machine.start(*run, out, cwd=machine.home) for out in outs]
    output = "".join(map(output_of, together))

    assert output.count("Installing Verilator") == output.count("Compiling the ffts") == 1
    assert all(Result.read(out).passed and (out / "waves.fst").exists() for out in outs)
    assert "clang" not in output

    project = shutil.copytree(ROOT / "examples/cpp/allgather", machine.home / "my project")
    before |= set(project.iterdir())
    outs.append(machine.home / "C++ run")
    run = (command, "run", project, "--pes", "2", "--sim", "icarus", "--out", outs[-1])
    assert "Installing clang" in output_of(machine.start(*run, cwd=machine.home))
    assert Result.read(outs[-1]).passed
    allowed = (*outs, machine.home / ".cache/ascend-cosim")
    written = machine.files() - before
    assert [file for file in written if not any(map(file.is_relative_to, allowed))] == []


def test_a_git_url_gives_the_command_and_the_pytest_fixture(machine, checkout):
    command = machine.install(f"ascend-cosim @ git+{checkout.as_uri()}")
    shutil.rmtree(checkout)
    work = machine.home / "my kernels"
    work.mkdir()
    output_of(machine.start(command, "run", "allgather", "--pes=2", "--sim=icarus", cwd=work))
    assert Result.read(work / "build/run/allgather").passed

    (work / "test_mine.py").write_text(
        "def test_it(cosim):\n    assert cosim.run('allgather', pes=2).passed\n"
    )
    pytest_run = machine.start(command.with_name("pytest"), "--cosim-sim=icarus", cwd=work)
    assert "1 passed" in output_of(pytest_run)


def test_make_sim_sets_up_a_fresh_clone(machine, checkout):
    output = output_of(machine.start("make", "sim", "TEST=allgather", "PES=2", cwd=checkout))
    assert "Installing Verilator" in output and "PASS allgather" in output
    again = output_of(machine.start("make", "sim", "PES=2", "SIZE=1K", cwd=checkout))
    assert again.startswith("PASS allgather") and "size=1024" in again
    cpp = machine.start("make", "sim", "TEST=examples/cpp/allgather", "PES=2", cwd=checkout)
    assert "[PE 1] 512 bytes gathered, and they are right" in output_of(cpp)
