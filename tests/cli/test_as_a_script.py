"""A program has the streams, the logging and the fresh process that a script would have."""

import json
import os
import subprocess
from pathlib import Path

ICARUS = ("--sim", "icarus")


def with_top(file, top):
    file.write_text(f"{top}\n{file.read_text()}")


def test_logging_warnings_and_every_kind_of_output_reach_the_user_in_order(write_program, spawn):
    file = write_program(
        """
        logging.info("logged"); logging.debug("hidden")
        warnings.warn("careful")
        sys.stdout.buffer.write(b"bytes\\n"); sys.stdout.flush()
        os.write(2, b"descriptor\\n")
        os.system("echo child")
        print(early, input("more? "), repr(sys.stdin.read()))
        assert False, chr(0x597D)
        """
    )
    with_top(
        file,
        "import faulthandler, logging, sys, warnings\n"
        "faulthandler.enable(); sys.stdout.reconfigure(errors='backslashreplace')\n"
        "logging.basicConfig(level=logging.INFO); early = input(); print('top', chr(0x597D))",
    )
    streams = {"stdin": subprocess.PIPE, "stderr": subprocess.STDOUT}
    latin = os.environ | {"PYTHONIOENCODING": "latin-1"}
    command = spawn("ascend_cosim", "run", "k.py", *ICARUS, "--pes", 1, env=latin, **streams)
    out, _ = command.communicate("one\ntwo\nrest", timeout=600)

    assert out[out.index("top") :].splitlines()[:9] == [
        r"top \u597d",
        "INFO:root:logged",
        f"{file}:11: UserWarning: careful",
        '  warnings.warn("careful")',
        "bytes",
        "descriptor",
        "child",
        "more? one two 'rest'",
        r"error: check-failed: PE 0 host: AssertionError: \u597d",
    ]
    assert command.returncode == 1


def test_a_log_message_needs_no_set_up_and_goes_to_stderr(cli, write_program):
    write_program("import logging; logging.getLogger('mine').error('MISMATCH'); print(end='open')")
    _, out, err = cli("run", "k.py", *ICARUS, "--pes", 1)
    assert err.endswith("MISMATCH\n") and out.startswith("open\nPASS")


def test_input_that_never_comes_does_not_stop_the_clock(write_program, spawn):
    write_program("input()")
    command = spawn("ascend_cosim", "run", "k.py", *ICARUS, "--timeout", 3, stdin=subprocess.PIPE)
    assert command.wait(600) == 3
    assert "within 3 s" in command.stderr.read()


def test_runs_that_share_a_simulator_share_no_state_and_no_memory(cli, write_program):
    Path("lib").mkdir()
    Path("lib/counter.py").write_text("import itertools\nrounds = itertools.count(1)\n")
    file = write_program(
        """
        assert next(counter.rounds) == 1 and os.environ["MARKS"] == "x" and not hasattr(np, "mark")
        np.mark = acl.malloc(64 << 20)
        acl.memset(np.mark, 1, 64 << 20)
        with open("sizes", "a") as sizes:
            print(psutil.Process().memory_info().rss >> 20, file=sizes)
        """
    )
    with_top(
        file,
        "import os, sys, psutil; sys.path.insert(0, os.path.abspath('lib')); import counter\n"
        "os.environ['MARKS'] = os.environ.get('MARKS', '') + 'x'",
    )
    status, out, _ = cli("explore", "k.py", *ICARUS, "--pes", 1, "--seeds", 4, "-j", 1)
    assert status == 0, out
    megabytes = list(map(json.loads, Path("sizes").read_text().split()))
    assert len(megabytes) == 4 and max(megabytes) - min(megabytes) < 32
