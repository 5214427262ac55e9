"""``list``, ``disasm``, ``--dump-microcode``, ``export`` and waves."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from ascend_cosim import Result, toolchain
from ascend_models import workloads
from ascend_models.settings.chips import CHIPS


def test_list_shows_workloads_parameters_chips_and_timing(cli):
    status, out, _ = cli("list")
    first_words = {line.split()[0] for line in out.splitlines() if line}
    assert status == 0
    assert {*workloads.names(), *(chip.name for chip in CHIPS), "link_latency"} <= first_words
    assert re.search(r"-p size=10000 +1 to 16777216; bytes per PE", out)


def test_dumped_microcode_disassembles_and_runs(cli):
    options = ("--sim", "icarus", "--pes", 2)
    status, out, _ = cli("run", "broadcast", *options, "-p", "size=100", "--dump-microcode")
    assert status == 0 and "Microcode: build/run/broadcast/microcode.json" in out
    case = Path("build/run/broadcast/microcode.json")
    assert "loop" in cli("disasm", case).out.lower()
    assert cli("run", case, *options, "--out", case.parent).status == 0
    assert case.exists() and Result.read(case.parent).target == "microcode"


def test_a_program_without_microcode_says_so_and_keeps_its_result(cli, write_program):
    write_program("pass")
    status, _, err = cli("run", "k.py", "--sim", "icarus", "--dump-microcode")
    assert status == 2 and "launched no kernel" in err
    assert Result.read("build/run/k").passed


def test_export_writes_a_unit(cli):
    status, out, _ = cli("export", "FFTS", "--small", "--out", "rtl")
    assert status == 0 and {"rtl/ascend_ffts.v", "rtl/ascend_ffts.md"} < set(out.split())
    assert "module ascend_ffts(" in Path("rtl/ascend_ffts.v").read_text()


def test_waves_records_the_last_run_and_opens_it(cli, write_program, tmp_path, monkeypatch):
    viewer = tmp_path / "gtkwave"
    viewer.write_text('#!/bin/sh\nprintf "%s\\n" "$@" > opened\n')
    viewer.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    write_program("kernel(ratio=(0, 1))(lambda: None)[1, acl.create_stream()]()")
    assert cli("run", "k.py", "--sim", "icarus", "--seed", 4).status == 0

    status, out, err = cli("waves", "k.py")
    assert status == 2 and "no display" in err and "FST info" not in out
    folder = Path("build/run/k").absolute()
    assert Result.read(folder).seed == 4

    monkeypatch.setenv("DISPLAY", "unused")
    assert cli("waves", "k.py") == (0, "", "")
    opened = [Path(line) for line in Path("opened").read_text().splitlines()[1:]]
    assert opened == [folder / "waves.fst", folder / "waves.gtkw"]
    assert all(file.stat().st_size > 1000 for file in opened)


def test_waves_of_cycles_that_never_came_are_not_pretended(cli, write_program):
    write_program("pass")
    status, out, _ = cli("run", "k.py", "--sim", "icarus", "--wave-cycles=500-600", "--out", "out")
    assert status == 0 and "No waves were written" in out
    assert not list(Path("out").glob("waves.*"))


@pytest.mark.long
@pytest.mark.parametrize("sim", ["icarus", "verilator"])
def test_waves_hold_the_chosen_pes_and_cycles_and_the_save_files_signals(cli, sim):
    limits = ("--wave-pes", 1, "--wave-cycles", "100-600")
    assert cli("run", "allgather", "--pes", 2, "--sim", sim, *limits, "--out", ".").status == 0
    environment = toolchain.provide("gtkwave", print).environment()
    dump = subprocess.check_output(["fst2vcd", "waves.fst"], env=environment, text=True)
    scopes, signals = [], set()
    for kind, *words in filter(None, map(str.split, dump.partition("$enddef")[0].splitlines())):
        if kind == "$scope":
            scopes.append(words[1])
        elif kind == "$upscope":
            scopes.pop()
        elif kind == "$var":
            signals.add(".".join([*scopes, "".join(words[3:-1])]))
    listed = set(re.findall(r" (system\.\S+)", Path("waves.gtkw").read_text()))
    assert listed and listed <= signals
    for text in ("udma_put_nbi allgather.py", "WRITE  "):
        assert "".join(f"{byte:08b}" for byte in text.encode()).lstrip("0") in dump
    assert not any(signal.startswith("system.pe0.") for signal in signals)
    nanoseconds = [int(time) / 10**6 for time in re.findall(r"^#(\d+)$", dump, re.MULTILINE)]
    assert len([time for time in nanoseconds if 99 <= time <= 601]) > 20
    assert len([time for time in nanoseconds if not 99 <= time <= 601]) <= 2
