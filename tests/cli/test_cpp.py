"""C++ from the command line: each command, the debugger, and the end of the PEs' processes."""

import json
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from ascend_cosim import Result
from tests.cpp.harness import marked, write

SMALL = ("--chip", "910B1", "--pes", 1)
RACE = "int mine = block_idx + 40;\nst_dev(mine, data, 0);  // here"


@pytest.fixture
def racy(in_a_folder_with_a_space):
    Path("other.cpp").write_text("int unused() { return OTHER; }")
    return write(in_a_folder_with_a_space, RACE, blocks=2)


def test_each_command_takes_several_files(cli, racy):
    files, [line] = ("k.cpp", "other.cpp", "-D", "OTHER=1", *SMALL), marked(racy)
    done = cli("run", *files, "--trace", "--waves")
    assert done.status == 1 and f"k.cpp:{line}  st_dev(mine, data, 0);" in done.out
    folder = Path("build/run/k")
    site = json.loads((folder / "result.json").read_text())["findings"][0]["sites"][0]
    assert site["stack"] == [{"file": str(racy), "line": line, "function": "work"}]
    assert f"st_dev k.cpp:{line}" in (folder / "trace.json").read_text()
    assert "aiv1" in (folder / "waves.gtkw").read_text() and (folder / "waves.fst").exists()

    first = Result.read(folder)
    assert cli(*shlex.split(first.replay)[1:]).status == 1
    assert Result.read(folder) == first

    assert "In 3 runs" in cli("explore", *files, "--seeds", 3).out
    assert "agree on 1 of 1" in cli("regress", *files, "--seeds", 1).out
    swept = cli("sweep", *files, "--args", "{size}", "--vary", "size=64,128")
    assert len(re.findall(r"(64|128) .* data-race", swept.out)) == 2


def test_a_compile_error_is_status_2_with_the_compilers_lines(cli, racy):
    done = cli("run", "k.cpp", "other.cpp", *SMALL)
    assert done.status == 2
    assert (
        "other.cpp:1:23: error: use of undeclared identifier 'OTHER'\n    1 | int unused()"
        in done.err
    )


def test_gdb_stops_at_a_breakpoint_and_at_the_finding_and_shows_variables(spawn, racy):
    [line] = marked(racy)
    command = spawn("ascend_cosim", "run", racy, *SMALL, "--gdb", 0, stdin=subprocess.PIPE)
    script = f"tbreak k.cpp:{line}\ncontinue\nprint mine\ncontinue\nbacktrace\ncontinue\nquit\n"
    out, err = command.communicate(script, timeout=600)
    assert command.returncode == 1, out + err
    assert "$1 = 40" in out and "SIGTRAP" in out, out + err
    assert re.search(rf"#\d+ .* work \(data=0x\w+\)\s+at .*k.cpp:{line}", out)
    assert "FAIL k" in out


@pytest.mark.parametrize("pe", [0, 1])
def test_gdb_stops_a_pe_at_an_error_that_another_made_first(spawn, racy, pe):
    options = ("--chip", "910B1", "--pes", 2, "--gdb", pe)
    command = spawn("ascend_cosim", "run", racy, *options, stdin=subprocess.PIPE)
    out, err = command.communicate("continue\ncontinue\nquit\n", timeout=600)
    assert "SIGTRAP" in out and f"data-race: PE {pe} " in out, out + err


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_run(spawn, wait_until, is_gone, in_a_folder_with_a_space, ending):
    host = """
        if (fork() == 0) pause();
        signal(SIGTERM, SIG_IGN);
        FILE* file = fopen("group", "w");
        fprintf(file, "%d\\n", getpgrp());
        fclose(file);
        while (access("go", F_OK) != 0) usleep(10000);
    """
    top = "#include <signal.h>\n#include <stdio.h>\n#include <unistd.h>"
    command = spawn(
        "ascend_cosim", "run", write(in_a_folder_with_a_space, host=host, top=top), *SMALL
    )
    group = Path("group")
    wait_until(lambda: group.exists() and group.read_text().endswith("\n"))
    started = [process.pid for process in command.children(recursive=True)]
    assert int(group.read_text()) in started and len(started) >= 3
    if ending is None:
        Path("go").touch()
    else:
        command.send_signal(ending)
    assert command.wait(60) == {None: 0, signal.SIGINT: 130, signal.SIGKILL: -9}[ending]
    wait_until(lambda: all(map(is_gone, started)), seconds=30)
