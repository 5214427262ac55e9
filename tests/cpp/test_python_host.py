"""A Python host launches C++ kernels through ``cpp.load``."""

import ctypes

import numpy as np
import pytest

from ascend_cosim import UsageError
from ascend_models import acl, cpp, program, shmem

from .harness import PROGRAMS, marked

kernels = cpp.load("programs/kernels.cpp", define={"ROUNDS": 4})
RECIPE = np.dtype([("sign", np.int8), ("offset", np.int64)], align=True)


def run(cosim, main, pes=1, **options):
    return cosim.run(program(chip="910B1", pes=pes)(main), **options)


@pytest.mark.parametrize("as_record", [True, False])
def test_each_kind_of_argument_arrives(cosim, as_record):
    def main():
        class Recipe(ctypes.Structure):
            _fields_ = (("sign", ctypes.c_int8), ("offset", ctypes.c_int64))

        out, given = shmem.zeros(8, np.float64), shmem.zeros(8, np.float64)
        acl.write(given, [2.5])
        recipe = np.array((-1, 1000), RECIPE)[()] if as_record else Recipe(-1, 1000)
        stream = acl.create_stream()
        kernels.mixed[1, stream](out, recipe, -30, 0.5, 256, True, given, None)
        acl.synchronize_stream(stream)
        return acl.read(out, 2).tolist()

    result = run(cosim, main)
    assert (result.findings, result.returns) == ((), ([-768.5, 3.5],))


def test_a_templates_instance_runs_on_every_pe(cosim):
    def main():
        inbox = shmem.zeros(16, np.float32)
        kernels["to_next_pe<float>"][1](inbox, shmem.my_pe() + 0.5)
        acl.synchronize_device()
        return acl.read(inbox, 1)[0]

    result = run(cosim, main, pes=2)
    assert (result.findings, result.returns) == ((), (1.5, 0.5))


def test_a_finding_names_a_line_of_each_language(cosim):
    def main():
        inbox = shmem.zeros(16, np.int32)
        kernels["to_next_pe<int>"][1](inbox, 1)
        acl.read(inbox, 1)
        acl.synchronize_device()

    [finding] = run(cosim, main).findings
    source = PROGRAMS / "kernels.cpp"
    assert {site.file for site in finding.sites} == {__file__, str(source)}
    assert marked(source, "store") <= {site.line for site in finding.sites}
    assert "no synchronize_stream between" in finding.message


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ((None,), "to_next_pe<int>(inbox, value) was launched with 1 arguments"),
        ((None, 1 << 31), "value of to_next_pe<int> must be a number that int32 can hold"),
        ((np.zeros(4), 1), "inbox of to_next_pe<int> must be a pointer or None"),
    ],
)
def test_a_bad_argument_is_a_misuse(cosim, arguments, text):
    [finding] = run(cosim, lambda: kernels["to_next_pe<int>"][1](*arguments)).findings
    assert finding.kind == "misuse" and text in finding.message


@pytest.mark.parametrize(
    ("name", "text"),
    [("mixd", "no kernel is called mixd; the C.. has mixed"), ("to_next_pe", "several kernels")],
)
def test_a_bad_name_is_refused(cosim, name, text):
    with pytest.raises(UsageError, match=text):
        run(cosim, lambda: kernels[name][1]())


def test_a_compile_error_is_refused_with_the_compilers_message(cosim):
    lacks_macro = cpp.load(PROGRAMS / "kernels.cpp")
    with pytest.raises(UsageError, match=r"kernels.cpp:\d+:\d+: error: .* 'ROUNDS'"):
        run(cosim, lambda: lacks_macro.mixed[1]())
