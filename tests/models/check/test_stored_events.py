"""Events are values: a checker that reads them after the run finds what the live one did."""

import numpy as np

from ascend_models import acl, cce, kernel, program
from ascend_models.base.report import Report
from ascend_models.base.trial import Trace
from ascend_models.check import Checker
from ascend_models.events import Observer
from ascend_models.run import run_program
from tests.models.memory_only import MemoryOnly, kinds


class Tape(Observer):
    def __init__(self):
        self.events = []
        for name, member in vars(Observer).items():
            if callable(member):
                setattr(self, name, self._recorder(name))

    def _recorder(self, name):
        return lambda *args, **keywords: self.events.append((name, args, keywords))

    def findings(self):
        report = Report(lambda: 0)
        checker = Checker(report, lambda trial: Trace())
        for name, args, keywords in self.events:
            getattr(checker, name)(*args, **keywords)
        return tuple(report.findings())


@kernel(ratio=(0, 1))
def faulty(data, short):
    me = cce.get_block_idx()
    cce.st_dev(me, data)
    cce.st_dev(1, short + 16 * (me + 1))
    data[16 * (me + 1)] = me
    cce.set_flag(cce.PIPE_V, cce.PIPE_MTE3, 0)
    cce.set_flag(cce.PIPE_V, cce.PIPE_MTE3, 0)
    cce.ubuf(0, np.int32)[0]


@program(chip="910B1")
def main():
    data, short = (acl.malloc(size).cast(np.int32) for size in (256, 4))
    faulty[2](data, short)
    acl.synchronize_device()
    acl.free(short)  # The overrun came before this, and has to be worded so.


def test_stored_events_give_the_same_findings_again_and_again():
    tape = Tape()
    outcome = run_program(MemoryOnly(), main, main.settings(), [lambda now: tape])
    assert set(kinds(outcome)) == {
        "data-race",
        "access-fault",
        "lost-signal",
        "uninitialised-read",
        "leftover",
    }
    assert tape.findings() == tape.findings() == outcome.findings


def test_without_the_checker_the_machine_reports_none_of_them():
    tape = Tape()
    outcome = run_program(MemoryOnly(), main, main.settings(check=False), [lambda now: tape])
    assert not outcome.findings and len(tape.findings()) >= 5
