"""Fixtures that use the command line as a user does, on the smallest system."""

import signal
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from typing import NamedTuple

import psutil
import pytest

from ascend_cosim.cli import execute

HEADER = """\
import os, signal, time
from pathlib import Path
import numpy as np
from ascend_models import acl, cce, kernel, program
"""


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_a_folder_with_a_space(tmp_path, monkeypatch):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def write_program(in_a_folder_with_a_space):
    """Writes a file whose ``main`` has this body. The body starts at line 7."""

    def write(body, name="k.py", parameters=""):
        path = in_a_folder_with_a_space / name
        main = f'@program(chip="910B1", pes=2)\ndef main({parameters}):\n'
        path.write_text(HEADER + main + textwrap.indent(textwrap.dedent(body).strip(), "    "))
        return path

    return write


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, which saves Python's start-up."""

    def call(*arguments):
        status = execute([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return call


@pytest.fixture
def spawn():
    """Starts ``python -m ...``, and afterwards ends whatever is left of it."""
    started = []

    def start(module, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        # A background job ignores Ctrl-C, and its children would inherit that.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        started.append(
            psutil.Popen([sys.executable, "-m", module, *map(str, arguments)], **options)
        )
        return started[-1]

    yield start
    for process in started:
        with suppress(psutil.NoSuchProcess):
            for member in (*process.children(recursive=True), process):
                member.kill()
        process.communicate()


@pytest.fixture
def wait_until():
    def wait(condition, seconds=600):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.05)
        return value

    return wait


@pytest.fixture
def is_gone():
    def check(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check
