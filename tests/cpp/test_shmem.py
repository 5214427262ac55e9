"""SHMEM's C++ calls. The programs check their own data, and fail with what was wrong."""

import re

import numpy as np
import pytest

from ascend_models import acl, cpp, program, shmem
from tests.cpp.harness import PROGRAMS, finds, passes, run

IDIOMS = PROGRAMS / "shmem" / "idioms.cpp"
SETUP = PROGRAMS / "shmem" / "setup.cpp"


def options(part, pes=2):
    return {"chip": "950", "pes": pes, "args": f"{{pes}} {{pe}} {part}"}


@pytest.mark.parametrize("part", ["host", "kernel", "kernel-udma"])
def test_every_form_of_put_and_get_moves_the_right_bytes(cosim, part):
    passes(cosim, PROGRAMS / "shmem" / "transfers.cpp", **options(part, pes=3))


@pytest.mark.parametrize("part", ["atomics", "waits", "barriers"])
def test_synchronisation_gives_the_right_values_and_leaves_no_race(cosim, part):
    passes(cosim, PROGRAMS / "shmem" / "synchronisation.cpp", **options(part, pes=4))


@pytest.mark.parametrize("part", ["state", "profile", "short-floats", "again"])
def test_the_insides_that_the_vendors_examples_use_follow_the_library(cosim, part):
    passes(cosim, PROGRAMS / "shmem" / "insides.cpp", **options(part))


@pytest.mark.parametrize("part", ["describe", "token", "borrow", "follow"])
def test_an_idiom_of_the_vendors_programs_is_clean(cosim, part):
    passes(cosim, IDIOMS, **options(part))


@pytest.mark.parametrize(
    ("part", "kind", "text"),
    [
        ("describe", "lost-write", "give each writer a line of its own"),
        ("leave", "leftover", "still in its cache"),
        ("list", "data-race", "fix the offset. If not: put a barrier"),
        ("token", "data-race", "no aclshmem_quiet() between aclshmemx_mte_put_nbi"),
        ("borrow", "access-fault", "signal area at the start of the heap"),
        ("follow", "data-race", "no set_flag and wait_flag(PIPE_S, PIPE_MTE2)"),
    ],
)
def test_a_slip_of_the_vendors_programs_is_one_finding_with_its_cure(cosim, part, kind, text):
    finds(cosim, IDIOMS, kind, text, **options(f"{part}-slip"))


def test_a_call_that_may_fail_gives_the_vendors_answer_and_logs_the_cause(cosim, capfd):
    passes(cosim, SETUP, **options("edges"))
    printed = "".join(capfd.readouterr())
    assert "aclshmem_malloc failed: the symmetric heap has no room for 4194304 bytes" in printed
    assert "aclshmem_ptr failed: the PE must be 0 to 1, not 2" in printed


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("malloc-before-init", "call aclshmemx_init_attr first"),
        ("kernel-before-init", "call aclshmemx_init_attr first"),
        ("wrong-count", "{pe} and {pes} in --args"),
        ("roce", "does not model RoCE"),
        ("no-address", "not '127.0.0.1:8998'"),
        ("no-id", "a unique id from aclshmemx_get_uniqueid"),
        ("init-twice", "initialised already, at setup.cpp:"),
        ("host-heap", "does not model the HOST_SIDE heap"),
        ("result-on-host", "res_out must point to device memory"),
        ("after-finalize", "finalized at setup.cpp:"),
    ],
)
def test_a_mistake_in_set_up_is_a_misuse_at_its_line(cosim, part, text):
    result = run(cosim, SETUP, **options(part, pes=1))
    assert [finding.kind for finding in result.findings] == ["misuse"], result.summary()
    [finding] = result.findings
    assert text in finding.message
    line = SETUP.read_text().splitlines()[finding.sites[0].line - 1]
    assert re.search(rf"//.* {part}\b", line), result.summary()


def test_a_python_hosts_kernels_need_no_initialisation(cosim):
    kernels = cpp.load(PROGRAMS / "shmem" / "pass_on.cpp")

    @program(chip="950", pes=3)
    def host():
        word = shmem.zeros(1, np.int32)
        kernels.pass_on[1](word)
        acl.synchronize_device()
        return int(acl.read(word, 1)[0])

    assert passes(cosim, host, chip="950", pes=3).returns == (12, 10, 11)
