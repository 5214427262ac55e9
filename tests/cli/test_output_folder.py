"""An output folder loses no file of the user's, holds one run, and never shows an old pass."""

import os
import shutil
from pathlib import Path

import pytest

import ascend_cosim
from ascend_cosim import Result, UsageError
from ascend_cosim.support.folder import OutputFolder
from ascend_cosim.support.our_files import OF_RUNS, VERDICTS

ICARUS = ("--sim", "icarus")
RELEASED = Path(__file__).with_name("released_folder")
"""The start of each file that release 50efa03 wrote."""


def names(folder="."):
    return {path.name for path in Path(folder).iterdir()} - {".ascend-cosim", "k.py"}


def released_folder(path):
    shutil.copytree(RELEASED, path, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for file in Path(path).iterdir():
        os.utime(file, (1e9, 1e9))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("run k.py", name) for name in ("result.json", "results.xml", "simulator.log")),
        ("run k.py", "build.log"),
        ("run k.py --trace", "trace.json"),
        ("run k.py --waves", "waves.gtkw"),
        ("run k.py --dump-microcode", "microcode.json"),
        ("waves k.py", "waves.fst"),
        ("explore k.py", "results.jsonl"),
        ("regress k.py", "junit.xml"),
        ("sweep k.py --vary pes=1,2", "sweep.png"),
        ("export ffts", "ascend_ffts.md"),
        ("run k.py", ".ascend-cosim"),
    ],
)
def test_a_users_file_in_the_way_is_refused(cli, write_program, command, name):
    write_program("Path('ran').touch()")
    Path(name).write_text("mine")
    status, _, err = cli(*command.split(), "--out", ".")
    assert status == 2 and name in err and "did not write" in err
    assert Path(name).read_text() == "mine" and names() <= {name}


def test_a_link_is_never_followed(write_program):
    Path("result.json").symlink_to("elsewhere")
    with pytest.raises(UsageError, match=r"holds result\.json"):
        ascend_cosim.run(write_program("pass"), out=".")
    assert names() == {"result.json"}


def test_other_files_survive_and_are_not_shown_as_the_runs(cli, write_program):
    write_program("pass")
    mine = ["trace.json", "microcode.json", "waves.fst", "waves.gtkw", "junit.xml"]
    for name in mine:
        Path(name).write_text("mine")
    status, out, _ = cli("run", "k.py", *ICARUS, "--out", ".")
    assert status == 0 and "Timeline" not in out and "Waves" not in out
    assert {Path(name).read_text() for name in mine} == {"mine"}


def test_a_file_of_ours_that_was_edited_is_the_users():
    with OutputFolder(Path()) as folder:
        folder.prepare(["microcode.json", "trace.json"])
        Path("microcode.json").write_text("1")
        Path("trace.json").write_text("1")
    Path("microcode.json").write_text("2")
    with OutputFolder(Path()) as folder:
        folder.prepare(["result.json"])
        assert names() == {"microcode.json"}
        with pytest.raises(UsageError, match="edited"):
            folder.prepare(["microcode.json"])


def test_the_last_releases_files_are_ours_unless_they_were_edited():
    released_folder(".")
    exported = {"ascend_ffts.sv", "ascend_ffts.md"}
    assert names() == {*OF_RUNS, *exported}
    Path("microcode.json").touch()
    with OutputFolder(Path()) as folder:
        folder.prepare(exported)
    assert names() == {"microcode.json"}


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("run broken.py", "build/run/broken"),
        ("run gone.py:main", "build/run/gone.main"),
        ("run broken.cpp --chip 910B1", "build/run/broken"),
        ("run All_Gather --pes 999", "build/run/allgather"),
        ("run k.py --seed many", "build/run/k"),
        ("run --unknown k.py --out there", "there"),
        ("run k.py --sim other", "build/run/k"),
        ("run k.py --wave-pes 9", "build/run/k"),
        ("explore broken.py", "build/explore/broken"),
        ("explore k.py --seeds 0", "build/explore/k"),
        ("regress k.py broken.py", "build/regress"),
        ("sweep k.py --vary nothing", "build/sweep/k"),
    ],
)
def test_a_refusal_leaves_no_old_verdict(cli, write_program, command, folder):
    write_program("pass")
    Path("broken.py").write_text("not python (")
    Path("broken.cpp").write_text("not C++")
    released_folder(folder)
    assert cli(*command.split()).status == 2
    assert not names(folder) & {*VERDICTS} and "waves.fst" in names(folder)


def test_a_refusal_in_python_leaves_no_old_verdict_and_makes_no_folder(write_program):
    released_folder("old")
    for out in ("old", "new"):
        with pytest.raises(UsageError, match="seed"):
            ascend_cosim.run(write_program("pass"), seed=-1, out=out)
    assert not names("old") & {*VERDICTS} and names() == {"old"}


def test_a_crash_leaves_no_old_pass_of_any_command(cli, write_program):
    write_program("if crash: os.abort()", parameters="crash=0")
    assert cli("explore", "k.py", *ICARUS, "--seeds", 1, "--out", "out").status == 0
    assert cli("run", "k.py", *ICARUS, "--out", "out").status == 0
    assert cli("run", "k.py", *ICARUS, "-p", "crash=1", "--out", "out").status == 3
    assert names("out") == {"simulator.log"}
    assert "PASS" not in Path("out/simulator.log").read_text()


def test_a_folder_in_use_is_refused_and_free_once_its_run_is_killed(cli, write_program, spawn):
    write_program("print('running'); time.sleep(wait)", parameters="wait=0")
    first = spawn("ascend_cosim", "run", "k.py", *ICARUS, "-p", "wait=1000", "--out", "out")
    assert first.stdout.readline() == "running\n"
    for command in ("run", "explore"):
        status, _, err = cli(command, "k.py", *ICARUS, "--out", "out")
        assert status == 2 and "another run is using the output folder out" in err
    first.kill()
    first.wait()
    assert cli("run", "k.py", *ICARUS, "--out", "out").status == 0
    assert Result.read("out").params == {"wait": 0}
