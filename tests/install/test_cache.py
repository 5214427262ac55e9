"""Cache entries under concurrent and killed runs."""

import os
import subprocess
import sys

import pytest

from ascend_cosim import ToolchainError
from ascend_cosim.support import cache

MAKER = """
import sys
from ascend_cosim.support import cache

def make(folder):
    (folder / "part").write_text("first")
    print("making", flush=True)
    sys.stdin.readline()

cache.entry("kind", "key", make)
"""


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_COSIM_CACHE", str(tmp_path / "a cache"))


@pytest.fixture
def maker(own_cache):
    """Another run, in the middle of making the entry until its input closes."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", MAKER], **pipes) as process:
        assert process.stdout.readline() == "making\n"
        yield process


def test_a_second_run_waits_and_shares_the_entry(maker):
    assert cache.find("kind", "key") is None
    folder = cache.entry(
        "kind", "key", lambda _: pytest.fail("made twice"), waiting=maker.stdin.close
    )
    assert (folder / "part").read_text() == "first"


def test_a_killed_run_leaves_nothing_that_looks_whole(maker):
    maker.kill()
    maker.wait()
    assert cache.find("kind", "key") is None
    found = []
    folder = cache.entry("kind", "key", lambda into: found.append(list(into.iterdir())))
    assert found == [[]]
    assert cache.find("kind", "key") == folder


def test_other_tools_are_housed_for_a_while(tmp_path, monkeypatch):
    monkeypatch.delenv("ASCEND_COSIM_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    before = dict(os.environ)
    with cache.housing_other_tools():
        assert cache.cache_dir() == tmp_path / "ascend-cosim"
        assert os.environ["XDG_CACHE_HOME"] == str(tmp_path / "ascend-cosim/other-tools")
    assert os.environ == before


def test_a_cache_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "a cache").write_text("a file")
    with pytest.raises(ToolchainError, match=r"a cache .* set ASCEND_COSIM_CACHE"):
        cache.entry("kind", "key", print)
