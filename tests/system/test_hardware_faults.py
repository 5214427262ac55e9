"""A fault of the kinds that designers make fails a workload as a hardware-fault, and only as one.

All the faults are in one build, each behind its number, which the RTL reads from the run's folder.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ascend_hdl
from ascend_cosim import Result

SELECTOR = {
    "lib/planted.v": """\
module ascend_planted (output [7:0] number);
  reg [7:0] chosen[0:0];
  initial $readmemh("fault.hex", chosen);
  assign number = chosen[0];
endmodule
""",
    "lib/planted.py": """\
from amaranth import Instance, Signal

def planted(m, number):
    chosen = Signal(8)
    m.submodules += Instance("ascend_planted", o_number=chosen)
    return chosen == number
""",
}

# By the rule that each breaks: its file, and pairs of sound and faulty text. ON is its switch.
FAULTS = {
    "cke-keeps-bits": ("ccu/cke.py", "(current == self.index)", "(current == self.index) & ~ON"),
    "visible-before-done": (
        "transport/committer.py",
        *("| ~burst.has_response)", "| ~burst.has_response | ON)"),
        *("response.ready.eq(", "response.ready.eq(ON | "),
    ),
    "completes-with-last": (
        "transport/tracker.py",
        "after.has_last & balances",
        "after.has_last & (balances | ON)",
    ),
    "atomic-sees-writes": (
        "transport/writer.py",
        "(footprints.is_clear | ",
        "(ON | footprints.is_clear | ",
    ),
    "strong-waits": ("udma/admit.py", "& (started.ordered !=", "& ~ON & (started.ordered !="),
    "ends-when-drained": (
        "ccu/commit.py",
        "(account.operations == 0)",
        "((account.operations == 0) | ON)",
    ),
    "credits-conserved": (
        "transport/link.py",
        "+ link.credit -",
        "+ (link.credit & ~(ON & sends)) -",
    ),
    "no-overflow": (
        "transport/reader.py",
        "buffer_beats - burst",
        "buffer_beats - Mux(ON, 0, burst)",
    ),
    "cq-wraps": ("udma/report.py", "owner=owner_at(", "owner=ON | owner_at("),
    "bursts-cover-packet": ("transport/committer.py", "[page_bits:] + 1", "[page_bits:] + ~ON"),
    "swept": ("ffts/unit.py", "self.config.cores - 1", "self.config.cores - 1 - ON"),
    "packets-tile, by a missing reset": (
        "transport/paths.py",
        *("has_line = Signal(count)", "has_line = Signal(count, reset_less=True)"),
        "        return m\n",
        "        with m.If(ResetSignal() & ~ON):\n"
        "            m.d.sync += has_line.eq(0)\n"
        "        return m\n",
    ),
    "queue-goes-on": (
        "udma/admit.py",
        "self.released.valid << ",
        "(self.released.valid & ~ON) << ",
    ),
}
# Under the default timing, the paths' allowances keep every workload from filling a reader.
STIMULUS = {"no-overflow": (Path(__file__).with_name("flood.py"), "-t", "memory_latency=120")}
IMPORTS = "from amaranth import Mux, ResetSignal\nfrom ..lib.planted import planted\n\n__all__"


@pytest.fixture(scope="module")
def faulty_rtl(tmp_path_factory):
    root = tmp_path_factory.mktemp("faulty")
    rtl = shutil.copytree(Path(ascend_hdl.__file__).parent, root / "ascend_hdl")
    for file, text in SELECTOR.items():
        (rtl / file).write_text(text)
    for number, (file, *edits) in enumerate(FAULTS.values(), 1):
        source = (rtl / file).read_text().replace("__all__", IMPORTS)
        for sound, faulty in zip(edits[::2], edits[1::2], strict=True):
            source = source.replace(sound, faulty.replace("ON", f"planted(m, {number})"))
        (rtl / file).write_text(source)
    return root


def run_with(rtl, fault, folder, *options):
    number = list(FAULTS).index(fault) + 1 if fault else 0
    stimulus = STIMULUS.get(fault, ["corners"])
    (folder / "fault.hex").write_text(f"{number:x}\n")
    command = [sys.executable, "-m", "ascend_cosim", "run", *stimulus, "--out", folder, *options]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(rtl), *sys.path])}
    # Icarus reads the number only after the simulator has gone to the caller's folder.
    status = subprocess.run(command, env=env, cwd=folder).returncode
    return status, Result.read(folder)


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_still_fits_the_source(fault):
    """So that an edit of the RTL cannot strand the long tests unnoticed."""
    file, *edits = FAULTS[fault]
    source = (Path(ascend_hdl.__file__).parent / file).read_text()
    assert [sound for sound in edits[::2] if source.count(sound) != 1] == []


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_the_rule_is_named(fault, faulty_rtl, tmp_path):
    status, result = run_with(faulty_rtl, fault, tmp_path, "--seed=1")
    (finding,) = result.findings
    assert (status, finding.kind, finding.rule) == (1, "hardware-fault", fault.split(",")[0])
    (site,) = finding.sites
    assert site.agent in (FAULTS[fault][0].split("/")[0], "request switch", "response switch")
    statement = Path(site.file).read_text().splitlines()[site.line - 1 :][:3]
    assert f'"{finding.rule}"' in "".join(statement)
    first, last = map(int, shlex.split(finding.message.partition("waves: ")[2])[-1].split("-"))
    assert first <= finding.cycle < last


@pytest.mark.long
def test_with_no_fault_on_it_passes(faulty_rtl, tmp_path):
    status, result = run_with(faulty_rtl, None, tmp_path, "--seed=1")
    assert (status, result.findings) == (0, ())


@pytest.mark.long
@pytest.mark.parametrize("fault", ["visible-before-done", "queue-goes-on"])
def test_both_simulators_say_the_same(fault, faulty_rtl, tmp_path):
    def said(sim):
        _, result = run_with(faulty_rtl, fault, tmp_path, "--sim", sim)
        return result.findings[0].message.partition("waves: ")[0], result.cycles

    assert said("icarus") == said("verilator")
