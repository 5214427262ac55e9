"""A quick slice of each sign-off target, and that each of them can fail."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import typer
from amaranth import Assert, Assume, Cover, Module, Signal
from amaranth.lib import data, memory, wiring

from ascend_cosim.bench.runner import build_bench
from ascend_cosim.export import UNITS
from ascend_cosim.sim import verilog
from ascend_dev.signoff import Proof, toggles
from ascend_dev.signoff.__main__ import Target, main
from ascend_dev.signoff.coverage import check_coverage
from ascend_dev.signoff.formal import check_proofs, prove
from ascend_dev.signoff.identity import rtl_hash
from ascend_dev.signoff.locations import origins
from ascend_dev.signoff.plan import ToggleExclusion, Unit
from ascend_dev.signoff.report import Report, out_of_date, record, regressions
from ascend_dev.signoff.synthesis import check_structure
from ascend_dev.signoff.testplan import check_testplan
from ascend_hdl.config import udma
from ascend_hdl.lib.queue import Queue
from ascend_hdl.udma.commands import Commands

ROOT = Path(__file__).parents[2]
FOLDERS = sorted(path.parent.name for path in ROOT.glob("tests/blocks/*/test_*.py"))
LIB = Unit(Path("tests/blocks/lib"))


@pytest.mark.parametrize("unit", dict.fromkeys(FOLDERS))
def test_every_requirement_has_a_test(unit):
    report = check_testplan(Unit(Path("tests/blocks", unit)))
    assert report.failures + regressions("testplan", report) == []


def test_a_requirement_whose_test_is_gone_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(Unit, "signoff", LIB.signoff)
    bench = shutil.copytree(LIB.folder, tmp_path / "lib") / "bench_streams.py"
    bench.write_text(bench.read_text().replace("def busy_inputs", "def idle_inputs"))
    (failure,) = check_testplan(Unit(bench.parent)).failures
    assert failure.startswith("LIB-2 names bench_streams.py::busy_inputs")


def test_coverage_is_whole_and_falls_without_its_tests(tmp_path, monkeypatch):
    whole = check_coverage(LIB, tmp_path / "whole")
    assert whole.failures == [] and whole.figures["bins"] == whole.figures["lines"] == 100

    one_test = replace(LIB.signoff.coverage[0], test_filter="take_turns")
    monkeypatch.setattr(Unit, "signoff", replace(LIB.signoff, coverage=[one_test]))
    partial = check_coverage(LIB, tmp_path / "partial")
    assert "bin output stalled was not hit" in partial.failures
    assert "toggle coverage is below 95.0%" in partial.failures
    assert partial.figures["toggles"] < whole.figures["toggles"]


def test_an_exclusion_of_a_bit_that_toggles_fails(tmp_path, monkeypatch):
    wrong = ToggleExclusion(file="lib/*", bits=r"level\[2\]", reason="No queue ever fills.")
    monkeypatch.setattr(
        Unit, "testplan", LIB.testplan.model_copy(update={"toggle_exclusion": [wrong]})
    )
    assert "level[2] is left out, but toggles" in check_coverage(LIB, tmp_path).failures


def counted_in(block):
    files = verilog.emit(block, "block")
    return files, toggles.counted_signals(files, lambda file, _: file == "block.v")


class Padded(wiring.Component):
    """A record goes through a RAM, and a register that the inputs can set only in part."""

    i: wiring.In(2)
    o: wiring.Out(data.StructLayout({"used": 3, "spare": 1}))
    sticky: wiring.Out(2)

    def elaborate(self, platform):
        m = Module()
        m.submodules.queue = queue = Queue(4, 2)
        m.d.comb += [queue.i.valid.eq(self.i[0]), queue.o.ready.eq(self.i[1])]
        m.d.comb += [queue.i.payload.eq(self.i), self.o.eq(queue.o.payload)]
        with m.If(self.i == 3):
            m.d.sync += self.sticky.eq(1)
        return m


def test_a_record_counts_by_its_fields_less_its_constant_bits():
    files, counted = counted_in(Padded())
    names = {signal.name for signal in counted.values()}
    assert {"o.used", "o.spare", "level"} <= names and not {"o", "slots"} & names
    constant = toggles.constant_bits(files, "block", counted)
    ports = {(s.name, bit) for s, bit in constant if s.name.startswith(("o.", "sticky"))}
    assert ports == {("o.used", 2), ("o.spare", 0), ("sticky", 1)}


class Wide(wiring.Component):
    count: wiring.Out(100)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.count.eq(self.count + 1)
        return m


@pytest.mark.long
def test_a_toggle_of_a_wide_signal_counts_for_its_own_bit_only(tmp_path):
    files, counted = counted_in(block := Wide())
    files |= toggles.instrumentation(files, counted)
    build = build_bench(block, files, "verilator", verilator_flags=toggles.FLAGS)
    assert build.run("tests.signoff.bench_idle", tmp_path, seed=1) == (1, 0)
    points = (tmp_path / "coverage.dat").read_text()
    assert set(re.findall(r"count\[(\d+)\]:0->1.*' [1-9]", points)) == {"0", "1", "2", "3"}


def test_a_branch_is_traced_to_its_condition():
    text = verilog.emit(Commands(udma.SMALL), "block", locations=True)["block.v"]
    lines = text.splitlines()
    found = {lines[number - 1].strip(): origin for number, origin in origins(text).items()}
    assert {origin.owner for origin in found.values()} == {"udma/commands.py"}
    condition = "with m.If(setup.payload.queue < self._config.queues):"
    assert found["installed__valid = 1'h1;"].place.text == condition


class Counter(wiring.Component):
    step: wiring.In(1)

    def __init__(self, limit, may_step):
        self.limit, self.may_step = limit, may_step
        super().__init__()

    def elaborate(self, platform):
        m, count = Module(), Signal(2)
        m.d.sync += count.eq(count + self.step)
        m.d.comb += [Assume(self.step <= self.may_step), Assert(count <= self.limit)]
        m.d.comb += Cover(count == 1)
        return m


def test_a_proof_holds(tmp_path):
    report = check_proofs(LIB, tmp_path)
    assert report.failures == [] and report.figures["proofs"] == 1


def test_pdr_needs_no_depth(tmp_path):
    assert prove(replace(LIB.signoff.proofs[0], depth=None), tmp_path) == []


@pytest.mark.parametrize(
    ("may_step", "depth", "task"), [(1, 5, "claim"), (1, None, "claim"), (0, 5, "cover")]
)
def test_a_false_or_empty_proof_fails(tmp_path, may_step, depth, task):
    proof = Proof("count", "It stays below 3.", lambda: Counter(2, may_step), depth, 5, "all of it")
    (failure,) = prove(proof, tmp_path)
    assert f"the {task} failed" in failure


def test_a_unit_has_no_latch_or_loop_and_its_rams_are_inferred(tmp_path):
    assert check_structure("bridge", tmp_path, small=True) == []


class ManyWriters(wiring.Component):
    """No RAM of an ECP5 has three write ports."""

    addresses: wiring.In(4).array(4)
    value: wiring.Out(4)

    def elaborate(self, platform):
        m = Module()
        m.submodules.rows = rows = memory.Memory(shape=4, depth=16, init=[])
        read = rows.read_port(domain="comb")
        m.d.comb += [read.addr.eq(self.addresses[0]), self.value.eq(read.data)]
        for address in self.addresses[1:]:
            write = rows.write_port()
            m.d.comb += [write.en.eq(1), write.addr.eq(address), write.data.eq(read.data + address)]
        return m


def test_a_ram_that_ends_up_in_flip_flops_fails(tmp_path, monkeypatch):
    monkeypatch.setitem(UNITS, "odd", replace(UNITS["bridge"], build=lambda *_: ManyWriters()))
    (failure,) = check_structure("odd", tmp_path, small=True)
    assert failure.endswith("(16 rows) is not inferred as a RAM")


def test_a_figure_below_its_record_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Path("docs/verification/synth.md")
    page.parent.mkdir(parents=True)
    page.write_text("# Synthesis\n\n## Results\n")
    record("synth", [Report("ffts", {"Fmax": "90 MHz"}, figures={"Fmax": 90})])
    assert page.read_text().endswith("| ffts | 90 MHz |\n")
    assert regressions("synth", Report("ffts", figures={"Fmax": 85}), tolerance=0.1) == []
    assert regressions("synth", Report("ffts", figures={"Fmax": 70})) == ["Fmax fell from 90 to 70"]


def test_a_record_names_its_rtl_and_is_out_of_date_after_an_edit(tmp_path, monkeypatch):
    rtl = shutil.copytree(ROOT / "hdl/ascend_hdl", tmp_path / "rtl")
    monkeypatch.chdir(tmp_path)
    page = Path("docs/verification/synth.md")
    page.parent.mkdir(parents=True)
    page.write_text("## Results\n")
    measured = rtl_hash("ccu/cke.py".__eq__, rtl)
    record("synth", [Report("cke", {"Fmax": "90 MHz"}, rtl=measured)])
    assert f"| cke | 90 MHz | `{measured}` |" in page.read_text()
    for edited, is_stale in (("udma/fetch.py", False), ("lib/ram.v", True)):
        (rtl / edited).write_text((rtl / edited).read_text() + "\n")
        assert bool(out_of_date("synth", "cke", rtl_hash("ccu/cke.py".__eq__, rtl))) == is_stale


def test_only_a_fresh_sample_of_mutants_is_recorded():
    with pytest.raises(typer.BadParameter, match="only a fresh sample is recorded"):
        main(Target.mutate, ["lib"], update=True)


def test_a_proof_of_a_rule_that_its_design_lacks_fails(tmp_path):
    proof = replace(LIB.signoff.proofs[0], rules=["cq-room"])
    assert prove(proof, tmp_path) == ["queue_level has no rule cq-room"]
