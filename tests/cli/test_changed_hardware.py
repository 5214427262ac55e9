"""``--rtl``, ``--replace``, ``--compare``, and edits of the RTL's source."""

import csv
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from uuid import uuid4

import pytest

import ascend_hdl
from ascend_cosim import UsageError

BRIDGE = Path(__file__).parents[2] / "examples/hardware/ascend_bridge.sv"
SMALL = {"chip": "910B", "pes": 2, "sim": "icarus", "params": {"size": 200}}
FLAGS = ("--chip", "910B", "--pes", 2, "--sim", "icarus")
WORKLOAD = "mte-allgather"
SIMULATORS = ["icarus", pytest.param("verilator", marks=pytest.mark.long)]


def edited_bridge(old, new):
    text = BRIDGE.read_text()
    assert old in text
    Path("bridge.sv").write_text(text.replace(old, new, 1))
    return "bridge.sv"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--rtl transport.tags=48", "transport.tags must be a power of two from 8 to 256, not 48"),
        ("--chip 950 --rtl udma.slots=8", "udma.slots_per_queue must be 1 to slots (slots is 8)"),
        ("--rtl ffts.blocks=many", "ffts.blocks must be 1 to 36, not 'many'"),
        ("--rtl ffts.intra_block=2", "must be 0 to 1, not 2"),
        ("--rtl transport.tag=8", "transport has no field 'tag'; choose from data_bytes"),
        ("--rtl udma.slots=8", "choose from ffts, transport"),
        ("--chip 950 --pes 3 --rtl udma.queues=2", "3 PEs need udma.queues of at least 3"),
        ("--replace udma=x.v", "910B1 has no unit 'udma'"),
        ("--replace ffts=x.v", "x.v: No such file"),
        ("--replace ffts=.", "a .v or .sv file, or a folder of them"),
        ("--compare ffts=no-such-revision", "git finds no"),
    ],
)
def test_bad_input_is_refused_with_what_is_valid(words, cause, cli):
    done = cli("run", WORKLOAD, *FLAGS, *words.split())
    assert done.status == 2 and cause in done.err


def test_list_shows_each_field_with_its_range(cli):
    (line,) = [each for each in cli("list").out.splitlines() if each.startswith("udma.slots ")]
    assert line.split()[1:3] == ["256", "-"] and "a power of two from 2 to 256" in line


def test_sweep_varies_a_field(cli):
    vary = ("--vary", "transport.data_bytes=32,64", "-p", "size=8K")
    vary += ("-t", "link_rate=2000", "-t", "rtl_steps=1")  # So that the transport is the limit.
    assert cli("sweep", WORKLOAD, *FLAGS, *vary, "--jobs", 1, "--out", "out").status == 0
    narrow, wide = csv.DictReader(Path("out/sweep.csv").read_text().splitlines())
    assert int(narrow["cycles"]) > int(wide["cycles"]) + 8192 // 64 // 2


@pytest.mark.parametrize("sim", SIMULATORS)
def test_a_quicker_unit_takes_the_place_and_does_not_differ(sim, cosim):
    options = SMALL | {"sim": sim}
    mine = cosim.run(WORKLOAD, **options, replace={"bridge": BRIDGE}, compare="bridge")
    assert mine.passed and mine.cycles < cosim.run(WORKLOAD, **options).cycles
    assert cosim.run(
        WORKLOAD, **options, seed=5, replace={"bridge": BRIDGE}, compare="bridge"
    ).passed


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (
            "issued_peer <= transfers_request_peer",
            "issued_peer <= 7",
            "1 on issued has peer=7 where",
        ),
        (
            "issued_valid <= leaves",
            "issued_valid <= 0",
            "1 on issued came from the reference alone",
        ),
    ],
)
def test_the_first_transaction_that_differs_is_reported(old, new, told, cli):
    replace = ("--replace", f"bridge={edited_bridge(old, new)}", "--compare", "bridge")
    done = cli("run", WORKLOAD, *FLAGS, "-p", "size=200", *replace)
    assert done.status == 1 and "hardware-fault" in done.out and told in done.out
    assert shlex.quote(f"bridge={Path('bridge.sv').absolute()}") in done.out


@pytest.mark.parametrize("sim", SIMULATORS)
def test_a_unit_that_never_rests_after_reset_is_named(sim, cosim):
    bridge = edited_bridge("assign busy =", "assign busy = 1'b1 |")
    (finding,) = cosim.run(WORKLOAD, **SMALL | {"sim": sim}, replace={"bridge": bridge}).findings
    assert finding.message.startswith("PE 0 bridge broke the rule rests-after-reset")


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (
            "[6:0] window_pes",
            "[7:0] window_pes",
            "window_pes is an input of 8 bits, and must be an input of 7",
        ),
        ("clk, rst,", "clk, rst, test_mode,", "nothing drives its port test_mode"),
        ("output logic window_ready", "output logic window_rdy", "lacks the port window_ready"),
        ("assign window_ready = 1;", "assign window_ready = ;", "bridge.sv:65:"),
    ],
)
def test_what_does_not_fit_is_named(old, new, told, cosim):
    with pytest.raises(UsageError, match=told):
        cosim.run(WORKLOAD, **SMALL, replace={"bridge": edited_bridge(old, new)})


@pytest.mark.long
@pytest.mark.parametrize("sim", ["icarus", "verilator"])
def test_every_export_fits_as_it_is_and_keeps_the_cycles(sim, cli, cosim):
    units = ["ffts", "udma", "ccu", "transport", "bridge", "switch"]
    for unit in units:
        assert cli("export", unit, "--out", unit).status == 0
    for workload in ("allgather", "ccu-allreduce", BRIDGE.parents[1] / "ccu_two_dies.py"):
        options = {"pes": 2, "sim": sim, "seed": 1}
        ours = cosim.run(workload, **options)
        theirs = cosim.run(workload, **options, replace={u: u for u in units}, compare=units)
        assert theirs.passed and (theirs.cycles, theirs.data_digest) == (
            ours.cycles,
            ours.data_digest,
        )


@pytest.fixture
def run_edited(spawn):
    """Runs a command on a copy of the RTL, in a repository of its own, with one edit."""
    copy = shutil.copytree(Path(ascend_hdl.__file__).parent, Path("hdl/ascend_hdl").absolute())
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "The reference"]):
        subprocess.run([*git, *command], check=True)

    def run(old, new, *more):
        file = copy / "transport/bridge.py"
        assert old in file.read_text()
        file.write_text(
            file.read_text().replace(old, f"{new}  # So that no cache has it: {uuid4()}", 1)
        )
        environment = os.environ | {"PYTHONPATH": str(copy.parent)}
        process = spawn("ascend_cosim", "run", WORKLOAD, *FLAGS, *more, env=environment)
        out, err = process.communicate(timeout=1200)
        line = 1 + file.read_text().partition(new)[0].count("\n")
        return process.returncode, out, err, f"{file}:{line}"

    return run


def test_an_edit_generates_one_unit_and_is_compared_with_the_commit(run_edited, cosim):
    cosim.run(WORKLOAD, **SMALL)
    old = "self.done.valid.eq(self.reply.valid),"
    status, out, err, _ = run_edited(old, "self.done.valid.eq(0),", "--compare", "bridge")
    assert status == 1 and "on done came from the reference alone" in out
    assert {line.split()[5] for line in err.splitlines() if "Generating" in line} == {"bridge"}


@pytest.mark.parametrize(
    ("new", "cause"),
    [("completion.redy.eq(1),", "AttributeError"), ("completion.ready.eq('1'),", "TypeError")],
)
def test_an_error_in_the_amaranth_shows_its_line(new, cause, run_edited):
    status, _, err, place = run_edited("completion.ready.eq(1),", new)
    assert status == 2 and f"{place}: in _reply\n    {new}" in err and cause in err
    assert "Traceback" not in err
