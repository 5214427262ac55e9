"""A front end that only tells its ``Source`` where it is gets findings at those lines.

The kernels here stand for compiled ones: no line of this file may show in a finding.
"""

import time

import numpy as np
import pytest

from ascend_models import Fault, Frame, Kernel, Kind, UsageError, acl, cce, shmem
from ascend_models.aicore.core import current_core
from ascend_models.base.origin import Language, Origin
from ascend_models.engine.process import current
from ascend_models.engine.source import Source
from tests.models import harness
from tests.models.memory_only import kinds, run


class Told(Source):
    def __init__(self, file):
        self.file, self.origin, self.variables = file, None, None
        current().source = self

    def at(self, line, call="", callers=(), **fields):
        stack = tuple(Frame(self.file, each, f"f{each}") for each in (line, *callers))
        self.origin = Origin(self.file, line, call, stack=stack, language=Language.CPP, **fields)
        return self.origin

    def here(self):
        return self.origin

    def where_suspended(self):
        return self.origin

    def loop_state(self):
        return self.variables


def compiled(body):
    def function(*args):
        body(Told("k.cpp"), *args)

    made = Kernel(function, (0, 1), ffts=False)
    made.name = "compiled"
    return made


def run_compiled(body, blocks=1, synchronize=True, **options):
    def main():
        host = Told("main.cpp")
        host.at(10, "aclrtMalloc")
        data = acl.malloc(256).cast(np.int32)
        host.at(11, "aclrtMemset")
        acl.memset(data, 0, 256)
        host.at(12, "compiled")
        compiled(body)[blocks](data)
        host.at(13, "aclrtSynchronizeStream")
        if synchronize:
            acl.synchronize_stream()

    outcome = run(main, **options)
    for finding in outcome.findings:
        assert ".py" not in finding.message
        assert all(site.file.endswith(".cpp") for site in finding.sites)
    return outcome


def test_a_race_has_the_sources_lines_stacks_and_words():
    def body(source, data):
        if cce.get_block_idx():
            source.at(30, "st_dev", callers=[41])
            cce.st_dev(1, data)
        else:
            source.at(12, "ld_dev", callers=[40])
            cce.ld_dev(data)

    (finding,) = run_compiled(body, blocks=2).findings
    assert sorted([frame.line for frame in site.stack] for site in finding.sites) == [
        [12, 40],
        [30, 41],
    ]
    assert "of the aclrtMalloc at main.cpp:10 on PE 0" in finding.message
    assert finding.message.endswith("name its accesses with --flag k.cpp:12 --flag k.cpp:30")


@pytest.mark.parametrize("kind", [Kind.ACCESS_FAULT, Kind.CHECK_FAILED, Kind.DEADLOCK])
def test_a_fault_is_a_finding_at_the_sources_line(kind):
    def body(source, _):
        source.at(7)
        raise Fault("it went wrong", kind)

    (finding,) = run_compiled(body).findings
    assert (finding.kind, finding.message) == (kind, "PE 0 aiv0: it went wrong")
    assert finding.sites[0].line == 7


def test_a_deadlock_says_where_each_is_suspended():
    def body(source, _):
        source.at(9, "wait_flag")
        cce.wait_flag(cce.PIPE_V, cce.PIPE_S, 0)

    (finding,) = run_compiled(body).findings
    assert "aiv0, in wait_flag at k.cpp:9" in finding.message
    assert "host, in aclrtSynchronizeStream at main.cpp:13" in finding.message


@pytest.mark.parametrize(("variables", "expected"), [("the same", ["deadlock"]), (None, [])])
def test_the_sources_variables_tell_an_endless_poll(variables, expected):
    def body(source, data):
        source.at(5, "ld_dev")
        source.variables = variables
        for _ in range(500):
            cce.ld_dev(data)

    assert kinds(run_compiled(body)) == expected


@pytest.mark.parametrize(("in_library", "expected"), [(False, ["leftover"]), (True, [])])
def test_only_the_users_own_store_is_left_in_the_cache(in_library, expected):
    def body(source, data):
        origin = source.at(5, "SetValue", in_library=in_library)
        current_core().scalar.store(data.allocation, data.address, b"abcd", origin)

    assert kinds(run_compiled(body)) == expected


@pytest.mark.parametrize(("comes_back", "expected"), [(False, []), (True, ["lost-write"])])
def test_a_library_that_stages_bit_fields_harms_only_a_tile_that_is_read_again(
    comes_back, expected
):
    def body(source, data):
        word = cce.ubuf(0, np.int32)
        source.at(4)
        word[0] = 9
        for line in (5, 6):
            source.at(line, "put", in_library=True)
            word[0] |= 1
            word[0] |= 2
            cce.pipe_barrier(cce.PIPE_ALL)
            cce.copy_ubuf_to_gm_align(data, word, 0, 1, 4)
            cce.pipe_barrier(cce.PIPE_ALL)
        source.at(7)
        if comes_back:
            cce.st_dev(word[0], data)

    assert kinds(run_compiled(body)) == expected


def test_a_processs_waivers_are_added_to_the_origins():
    def body(source, data):
        source.at(5, "st_dev", waivers=((Kind.DATA_RACE, "by the source"),))
        with cce.waive("access-fault", "by the process"):
            cce.st_dev(cce.get_block_idx(), data + 64)

    outcome = run_compiled(body, blocks=2)
    assert not outcome.findings
    assert {finding.waived for finding in outcome.waived} == {"by the source", "by the process"}


def test_the_python_watchdog_leaves_another_source_alone(monkeypatch):
    def body(source, _):
        end = time.process_time() + 0.3
        while time.process_time() < end:
            sum(range(10_000))

    monkeypatch.setattr("ascend_models.frontends.python.watchdog._CPU_SECONDS", 0.1)
    assert not run_compiled(body).findings


def test_stream_advice_is_in_the_hosts_language():
    def body(source, data):
        source.at(5, "st_dev")
        cce.spend(1000)
        cce.st_dev(1, data)

    def python_host():
        data = acl.malloc(4).cast(np.int32)
        compiled(body)[1](data)
        acl.write(data, [2])
        acl.synchronize_stream()

    assert "no synchronize_stream between" in run(python_host).findings[0].message
    (finding,) = run_compiled(body, synchronize=False).findings
    assert finding.message.endswith("from main.cpp:12: call aclrtSynchronizeStream")


def test_quiet_advice_is_in_the_kernels_language(cosim):
    def main():
        def body(source):
            source.at(8, "aclshmemx_udma_put_nbi", in_library=True)
            shmem.udma_put_nbi(inbox, outbox, 64, 1)

        inbox, outbox = shmem.zeros(64, np.uint8), shmem.zeros(64, np.uint8)
        if shmem.my_pe() == 0:
            compiled(body)[1]()
            acl.synchronize_stream()

    (finding,) = harness.run(cosim, main).findings
    assert "no aclshmemx_udma_quiet(1) after aclshmemx_udma_put_nbi at k.cpp:8" in finding.message


@pytest.mark.parametrize("error", [None, Fault("a fault"), UsageError("bad input")])
def test_cleanup_comes_after_the_processes_are_killed(error):
    order = []

    def main():
        if acl.get_device() == 0:
            current().world.cleanup.callback(order.append, "cleanup")
            try:
                current().suspend("for ever")
            finally:
                order.append("killed")
        if error:
            raise error

    if isinstance(error, UsageError):
        with pytest.raises(UsageError):
            run(main, pes=2)
    else:
        run(main, pes=2)
    assert order == ["killed", "cleanup"]
