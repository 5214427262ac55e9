# amaranth: UnusedElaboratable=no
"""An export is used as another design would use it: linted, simulated, and programmed from C."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cocotb_tools.check_results import get_results

from ascend_cosim import toolchain
from ascend_cosim.export import UNITS, export_unit
from ascend_cosim.export.tidy import tidy
from ascend_hdl.config.transport import SMALL
from ascend_hdl.lib.pinned import Pinned
from ascend_hdl.transport import Transport

QUICK = ("bridge", "ffts", "switch", "transport", "udma")


def run(tool, folder, *command):
    environment = toolchain.provide(tool, print).environment()
    environment["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    environment.pop("PYTHONPATH", None)
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def lint(folder):
    files = sorted([*folder.glob("*.vlt")]) + sorted(folder.glob("*.v"))
    run("verilator", folder, "verilator", "--lint-only", "-Wall", *(file.name for file in files))


@pytest.mark.parametrize(
    ("unit", "small"),
    [
        pytest.param(unit, small, marks=() if small and unit in QUICK else pytest.mark.long)
        for unit in UNITS
        for small in (True, False)
    ],
)
def test_it_passes_lint_and_its_example(unit, small, tmp_path):
    export_unit(unit, tmp_path, small=small)
    lint(tmp_path)
    example = tmp_path / f"ascend_{unit}_example"
    run("icarus", example, "make")
    assert get_results(example / "results.xml") == (1, 0)
    listed = (tmp_path / f"ascend_{unit}.core").read_text().split()
    assert {file.name for file in tmp_path.glob("*.v*")} <= set(listed)


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bridge")
    export_unit("bridge", folder, small=True)
    return folder


def test_the_registers_keep_their_rules(bridge):
    example = bridge / "ascend_bridge_example"
    shutil.copy(Path(__file__).with_name("bench_registers.py"), example)
    run("icarus", example, "make", "COCOTB_TEST_MODULES=bench_registers")
    assert get_results(example / "results.xml") == (4, 0)


def test_the_c_header_agrees_with_the_map(bridge):
    access = json.loads((bridge / "ascend_bridge.json").read_text())["ports"]["access"]
    claims = {"ACCESS_PUSH": access["push"], "ACCESS_KIND_LOAD": 1, "ACCESS_COMPARE_BITS": 64}
    claims["ACCESS_COMPARE"] = access["fields"]["compare"]["address"]
    lines = [f'_Static_assert(ASCEND_BRIDGE_{name} == {n}, "");' for name, n in claims.items()]
    (bridge / "use.c").write_text("\n".join(['#include "ascend_bridge.h"', *lines]))
    compiler = toolchain.provide("icarus", print).c_compiler
    run("icarus", bridge, compiler, "-Wall", "-Werror", "-fsyntax-only", "use.c")


def test_assertions_can_be_left_out_and_leave_no_file_behind(bridge, tmp_path):
    def text(folder):
        return "".join(file.read_text() for file in folder.glob("*.v"))

    folder = shutil.copytree(bridge, tmp_path / "again")
    assert "rule reply-has-access" in text(folder)
    export_unit("bridge", folder, small=True, assertions=False)
    assert not any(word in text(folder) for word in ("assert", "rule", "promise"))
    lint(folder)


def test_a_field_called_valid_is_not_the_handshake():
    pinned = Pinned(Transport(SMALL, clients=1, dies=0))
    names = [wire.name for wire in pinned.wires]
    assert len(set(names)) == len(names) and "region_payload_valid" in names


@pytest.mark.parametrize(
    ("loose", "exact"),
    [
        ("y = a + b", "y = 4'(8'(a) + b)"),
        ("y = a << b", "y = 4'(a) << b"),
        ("y[0] = $signed(a) < $signed(b)", "y[0] = 8'($signed(a)) < $signed(b)"),
        ("y[0] = { 1'h0, a } == b[7:5]", "y[0] = { 1'h0, a } == b[7:5]"),
        ("y[0] = ! b", "y[0] = ~| b"),
    ],
)
def test_widths_are_those_that_verilog_would_infer(loose, exact):
    wires = "module m(a, b, y);\n  wire [1:0] a;\n  wire [7:0] b;\n  wire [3:0] y;\n"
    assert tidy(f"{wires}  assign {loose};\n") == f"{wires}  assign {exact};\n"
