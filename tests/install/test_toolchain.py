"""Choosing between a tool on PATH and a locked one, and ``doctor``."""

import http.server
import runpy
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ascend_cosim import ToolchainError, toolchain
from ascend_cosim.cli import execute
from ascend_cosim.toolchain import locked, system


@pytest.fixture
def put_on_path(tmp_path, monkeypatch):
    """Makes PATH an empty folder, and adds shell scripts to it."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("ASCEND_COSIM_CACHE", str(tmp_path / "cache"))

    def put(name, script=":"):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
        return folder / name

    return put


def test_a_suitable_tool_on_path_is_used_and_asked_its_version_once(put_on_path, tmp_path):
    asked = tmp_path / "asked"
    compiler = put_on_path("cc")
    program = put_on_path("iverilog", f"echo >>'{asked}'; echo 'Icarus Verilog version 12.0 ()'")
    for _ in range(2):
        found = toolchain.provide("icarus", pytest.fail)
        assert (found.program, found.version, found.prefix) == (program, "12.0", None)
    assert found.c_compiler == str(compiler)
    assert asked.read_text() == "\n"

    put_on_path("iverilog", "echo 'Icarus Verilog version 13.0 ()'")
    assert toolchain.provide("icarus", pytest.fail).version == "13.0"


@pytest.mark.parametrize(
    ("answer", "companions", "reason"),
    [
        ("Verilator 5.006 2023-01-22", ["cc", "g++", "make"], "is version 5.006"),
        ("", ["cc", "g++", "make"], "does not tell its version"),
        ("Verilator 5.052", [], "no C compiler"),
        ("Verilator 5.052", ["cc", "make"], "needs g++"),
    ],
)
def test_an_unsuitable_tool_is_passed_over(put_on_path, answer, companions, reason):
    put_on_path("verilator", f"echo '{answer}'")
    for name in companions:
        put_on_path(name)
    assert reason in system.find("verilator")


def test_a_failed_download_is_status_3_and_leaves_no_entry(
    put_on_path, tmp_path, monkeypatch, capsys
):
    class Empty(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lock = (locked.LOCKS / "simulators.lock").read_text()
        mirror = f"http://127.0.0.1:{server.server_port}"
        (tmp_path / "simulators.lock").write_text(
            lock.replace("https://conda.anaconda.org", mirror)
        )
        monkeypatch.setattr(locked, "LOCKS", tmp_path)
        status = execute(["doctor", "--install"])
        server.shutdown()
    assert status == 3
    assert "error: could not install Verilator from conda-forge" in capsys.readouterr().err
    assert locked.find("verilator") is None


def test_a_platform_without_a_lock_is_told_what_to_do(put_on_path, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "riscv64")
    with pytest.raises(ToolchainError, match=r"riscv64.*put it on PATH"):
        toolchain.provide("icarus", print)


def test_doctor_finds_a_tool_that_does_not_work(put_on_path, capsys):
    put_on_path("cc")
    put_on_path("iverilog", '[ "$1" = -V ] && echo 13.0 || { echo "no ivl" >&2; exit 1; }')
    assert execute(["doctor"]) == 3
    lines = capsys.readouterr().out.splitlines()
    [broken] = [line for line in lines if line.startswith("broken")]
    assert "Icarus" in broken and "no ivl" in broken and "take it off PATH" in broken
    assert any("verilator is not on PATH; it is installed on first use" in line for line in lines)


def test_doctor_explains_a_python_without_libpython(put_on_path, monkeypatch, capsys):
    monkeypatch.setattr("find_libpython.find_libpython", lambda: None)
    monkeypatch.delenv("LIBPYTHON_LOC", raising=False)
    assert execute(["doctor"]) == 3
    assert "has no shared libpython" in capsys.readouterr().out


def test_doctor_passes_the_real_toolchain(capsys):
    assert execute(["doctor", "--install"]) == 0
    healthy = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line[:2] == "ok"]
    assert {"Python", "Cache", "Verilator", "Icarus"} <= set(healthy)


def test_make_can_import_the_installer_before_any_package_is_there():
    """It does so on a Python that cocotb cannot use. The models need 3.11, and it may be 3.10."""
    provision = runpy.run_path(Path(__file__).parents[2] / "scripts" / "provision.py")
    code = "import sys, ascend_cosim.toolchain.locked; print(*sys.modules)"
    env = {"PYTHONPATH": provision["INSTALLERS_PATH"], "PYTHONDONTWRITEBYTECODE": "1"}
    loaded = subprocess.check_output([sys.executable, "-S", "-c", code], env=env, text=True)
    models = {name for name in loaded.split() if name.startswith("ascend_models.")}
    assert models == {"ascend_models.base", "ascend_models.base.address_space"}
