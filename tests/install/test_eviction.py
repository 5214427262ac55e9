"""The cache's limit and its command, which never remove what a run is using."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from filelock import FileLock

from ascend_cosim import UsageError
from ascend_cosim.cli import execute
from ascend_cosim.support import cache, durations, eviction
from ascend_cosim.support.holds import for_a_task

SIZE = 100_000
TOOL = "clang-x86_64-0123456789ab"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_COSIM_CACHE", str(tmp_path / "a cache"))
    monkeypatch.delenv(eviction.LIMIT_VARIABLE, raising=False)
    return tmp_path / "a cache"


def key(number):
    return f"{number:020x}"


def fill(folder):
    (folder / "data").write_bytes(os.urandom(SIZE))


def left_behind(name, hours=0, kind="system"):
    """An entry that a run used so long ago."""
    with for_a_task():
        folder = cache.entry(kind, name, fill)
    then = time.time() - 3600 * hours
    os.utime(folder / eviction.WHOLE, (then, then))
    return folder


def build_under(limit, root, monkeypatch):
    monkeypatch.setenv(eviction.LIMIT_VARIABLE, limit)
    os.utime(root / ".trimmed", (0, 0))
    return cache.entry("cpp", os.urandom(10).hex(), fill)


@contextmanager
def another_run(code):
    """It has run this code, and lives on."""
    script = f"import os, sys\nfrom ascend_cosim.support import cache\n{code}\nprint()\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-u", "-c", script], **pipes) as process:
        assert process.stdout.readline() == b"\n"
        yield process


def test_the_least_recently_used_go_first(root, monkeypatch):
    folders = [left_behind(key(hours), hours) for hours in (3, 9, 5, 7)]
    with for_a_task():
        cache.find("system", key(9))
    build_under("350K", root, monkeypatch)
    assert [folder.exists() for folder in folders] == [True, True, False, False]
    assert not list(root.glob(f"system/{key(7)}*"))


def test_the_limit_spares_tools_and_what_is_recent_or_held(root, monkeypatch):
    tool, recent = left_behind(TOOL, 99, "tools"), left_behind(key(1), 0.9)
    ours, theirs, unused = (left_behind(key(n), 99) for n in (2, 3, 4))
    cache.find("system", key(2))
    with another_run(f"cache.find('system', {key(3)!r})"):
        for folder in (ours, theirs):
            os.utime(folder / eviction.WHOLE, (0, 0))
        new = build_under("0", root, monkeypatch)
    assert all((each / "data").exists() for each in (tool, recent, ours, theirs, new))
    assert not unused.exists()


def test_no_limit(root, monkeypatch):
    old = left_behind(key(1), 99)
    build_under("none", root, monkeypatch)
    assert old.exists()


@pytest.mark.parametrize("text", ["much", "-1", "1.5G"])
def test_a_bad_limit_is_named_before_a_build(monkeypatch, text):
    monkeypatch.setenv(eviction.LIMIT_VARIABLE, text)
    with pytest.raises(UsageError, match=f"{eviction.LIMIT_VARIABLE} must be .*{text}"):
        cache.entry("cpp", key(1), lambda _: pytest.fail("it was built"))


@pytest.mark.parametrize(
    "code",
    [
        "cache.find('system', KEY)",
        "cache.find('system', KEY)\nif os.fork(): os._exit(0)\ncache.find('system', KEY)",
        "cache.find('system', KEY)\nif not os.fork(): os._exit(0)\nos.wait()",
    ],
    ids=["a run", "a fork that outlives it", "a run whose fork has ended"],
)
def test_clearing_spares_an_entry_until_its_user_ends(code, capsys):
    folder = left_behind(key(1))
    with another_run(f"KEY = {key(1)!r}\n{code}") as process:
        assert execute(["cache", "--clear"]) == 0
        assert "kept 1 in use" in capsys.readouterr().out and (folder / "data").exists()
        process.communicate(b"\n")
    deadline = time.monotonic() + 60
    while folder.exists():  # A process's locks may end just after its pipes have closed.
        assert execute(["cache", "--clear"]) == 0 and time.monotonic() < deadline


def test_clearing_spares_builds_under_way_and_removes_killed_ones(root):
    making = f"cache.scratch('logs')\ncache.entry('cpp', {key(1)!r}, lambda _: (print(), input()))"
    old_version = root / "cpp" / key(2)
    old_version.mkdir(parents=True)
    with another_run(making) as process, FileLock(f"{old_version}.lock"):
        execute(["cache", "--clear"])
        assert len(eviction.parts_of(root)) == 3
        process.kill()
    execute(["cache", "--clear"])
    assert not list(root.glob("*/*"))


def test_a_worker_holds_what_it_took_until_its_last_task_ends():
    folder = left_behind(key(1))
    clear = [sys.executable, "-m", "ascend_cosim", "cache", "--clear"]
    with for_a_task():
        with for_a_task():
            cache.find("system", key(1))
        subprocess.run(clear, check=True, capture_output=True)
        assert folder.exists()
    subprocess.run(clear, check=True, capture_output=True)
    assert not folder.exists()


def test_tools_go_only_on_request_and_never_the_running_python(monkeypatch, capsys):
    tool, python = left_behind(TOOL, kind="tools"), left_behind(f"py{TOOL}", kind="tools")
    monkeypatch.setattr(sys, "base_prefix", str(python))
    assert execute(["cache", "--tools"]) == 2 and execute(["cache", "--clear"]) == 0
    assert tool.exists()
    assert execute(["cache", "--clear", "--tools"]) == 0
    assert python.exists() and not tool.exists()


def test_the_users_own_files_are_left_alone(root, tmp_path):
    left_behind(key(1))
    durations.remember("a run", 6)
    elsewhere = tmp_path / "elsewhere" / key(2)
    elsewhere.mkdir(parents=True)
    (root / "linked").symlink_to(elsewhere.parent)
    theirs = [root / "notes.txt", root / "logs/20260101/a", root / "data" / key(3) / "a"]
    theirs += [root / "tools/mine/a", root / "tools/mine.lock", elsewhere / eviction.WHOLE]
    for file in theirs:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert execute(["cache", "--clear", "--tools"]) == 0
    assert all(file.exists() for file in theirs)
    assert durations.recall("a run") is None and not list((root / "system").iterdir())


def test_the_command_shows_each_kind_and_the_limit(root, capsys):
    assert execute(["cache"]) == 0 and not root.exists()
    for number, kind in enumerate(("system", "verilog", "cpp")):
        left_behind(key(number), kind=kind)
    left_behind(TOOL, kind="tools")
    capsys.readouterr()
    assert execute(["cache"]) == 0
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()[1:]] == [
        "RTL builds 0.2 MiB",
        "C++ 0.1 MiB",
        "Tools 0.1 MiB",
        "All but the tools take 0.3 MiB, with a limit of 10.0 GiB (ASCEND_COSIM_CACHE_LIMIT)",
    ]
