"""CCU kernels in C++, under a Python host and under a C++ one."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from ascend_cosim import UsageError
from ascend_models import acl, ccu, cpp, program, shmem

from .harness import PROGRAMS, marked

OWN, BESIDE = PROGRAMS / "ccu" / "kernels.cpp", PROGRAMS / "ccu" / "beside_a_checkout.cpp"
HOST, DIES = PROGRAMS / "ccu" / "host.cpp", PROGRAMS / "ccu" / "two_dies.cpp"
EXAMPLE = Path(__file__).parents[2] / "examples" / "cpp" / "ccu-broadcast"
ROWS, ROW_BYTES = 9, 64

kernels = cpp.load(OWN)
beside = cpp.load(BESIDE, include=PROGRAMS / "ccu" / "checkout")


def rows(pe, dtype):
    shape = ROWS, ROW_BYTES // np.dtype(dtype).itemsize
    return np.random.default_rng(pe).integers(0, 100, shape).astype(dtype)


def run(cosim, function, number=1, dtype=np.uint64, **parameters):
    """Each PE returns its buffer."""

    def main():
        data = rows(shmem.my_pe(), dtype)
        buffer = acl.malloc(data.nbytes)
        acl.write(buffer, data)
        channels = ccu.mesh_channels(parameters.get("die", 0) % 2)
        kernel = ccu.register(function, channels, dtype=dtype, **parameters)
        kernel(buffer, ccu.get_mem_token(buffer), number)
        acl.synchronize_device()
        return acl.read(buffer, data.nbytes).view(dtype).reshape(data.shape)

    return cosim.run(program(chip="950", pes=2)(main))


def only_finding(result, file, mark, text):
    """It says ``text``, and names each line that ends in ``mark``."""
    assert len(result.findings) == 1, result.summary()
    [finding], lines = result.findings, marked(file, mark)
    assert text in finding.message, result.summary()
    assert lines
    assert lines <= {site.line for site in finding.sites if site.file == str(file)}
    return finding


@pytest.mark.parametrize(
    ("dtype", "op", "fold", "die"),
    [
        (np.int32, "sum", np.add, 0),
        (np.float16, ccu.ReduceOp.MAX, np.maximum, 1),
        (ml_dtypes.bfloat16, "min", np.minimum, 0),
    ],
)
def test_each_transfer_moves_its_data(cosim, dtype, op, fold, die):
    result = run(cosim, kernels.transfers, dtype=dtype, op=op, die=die)
    assert not result.findings, result.summary()
    for pe, got in enumerate(result.returns):
        before, peers = rows(pe, dtype), rows(1 - pe, dtype)[0]
        own = before[0]
        reduced = fold(before[4], own), fold(before[5], peers), fold(before[6], peers)
        np.testing.assert_array_equal(
            got, [own, own, peers, peers, *reduced, peers, fold(own, peers)]
        )


@pytest.mark.parametrize(("number", "branch"), [(3, 30), (4, 40), (5, 50)])
def test_branches_loops_and_calls_compute(cosim, number, branch):
    result = run(cosim, kernels.control, number, values=[100, 20, -1])
    assert not result.findings, result.summary()
    assert result.returns[0][0, :6].tolist() == [branch + 2 * number + 2, 5 * number, 3, 119, 7, 0]


def test_a_loop_group_runs_its_copies(cosim):
    result, before = run(cosim, kernels.loops), rows(0, np.uint64)
    assert not result.findings, result.summary()
    np.testing.assert_array_equal(result.returns[0], before[[0, 1, 2, 3, 0, 1, 2, 3, 0]])


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [
        ("notifies_before_the_data", "data-race", "Write"),
        ("waits_for_ever", "deadlock", "CKE"),
        ("subtracts", "misuse", "operator-(Variable) needs the Ascend 960's CCU"),
        ("adds_a_number", "misuse", "operator+=(uint16_t) needs"),
        ("compares_by_less", "misuse", "a comparison by < needs"),
        ("notifies_in_a_loop", "misuse", "a loop body cannot hold a NotifyRecord"),
        ("has_a_lone_else", "misuse", "must come directly after a CCU_IF"),
        ("returns_from_a_branch", "misuse", "this CCU_IF is left by a break or a return"),
        ("has_a_lone_do", "misuse", "a CCU_WHILE must come directly after"),
        ("wants_too_many_buffers", "misuse", "out of buffers: wanted 2048"),
        ("never_returns", "misuse", "over 50000 statements or objects"),
        ("signals_nobody", "misuse", "must wait for it, and not 0"),
        ("reads_no_parameter", "misuse", "the parameter absent, but ccu.register gave it dtype"),
    ],
)
def test_an_error_names_its_cpp_line(cosim, name, kind, text):
    finding = only_finding(run(cosim, kernels[name]), OWN, name, text)
    assert (finding.kind, finding.severity) == (kind, "error")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("moves_after_a_group", "put the loop group inside a CCU_IF"),
        ("branch_ends_a_func", "is the last statement of a Func"),
        ("branches_before_a_call", "directly before the first call of a Func"),
        ("reduces_lone_buffers", "from one ccu::Array"),
        ("reserves_too_few", "more loops than the 2 loop engines"),
    ],
)
def test_what_the_vendor_miscompiles_is_warned_of(cosim, name, text):
    assert only_finding(run(cosim, kernels[name]), OWN, name, text).severity == "warning"


@pytest.mark.parametrize(
    ("name", "parameters", "text"),
    [
        ("gives_up", {}, "gives_up returned 4, and not CCU_SUCCESS"),
        ("loops", {"die": 2}, "die must be 0 to 1, not 2"),
        ("loops", {"scale": 0.5}, "scale must be an integer"),
    ],
)
def test_a_failed_registration_names_the_python_line(cosim, name, parameters, text):
    [finding] = run(cosim, kernels[name], **parameters).findings
    assert text in finding.message
    assert finding.sites[0].file == __file__


def test_a_function_that_is_not_there_is_named(cosim):
    with pytest.raises(UsageError, match=r"no function `CcuResult absent\(const cosim::CcuSetup&"):
        run(cosim, kernels.absent)


def test_a_checkouts_wrappers_win_and_reach_our_functions(cosim, capfd):
    result = run(cosim, beside.stores_the_device_type)
    assert not result.findings, result.summary()
    assert result.returns[0][0, 0] == 6
    printed = "".join(capfd.readouterr())
    assert "[PE 0] the type is 6" in printed
    assert "dropped" not in printed


def test_a_finding_looks_through_a_checkouts_wrappers(cosim):
    only_finding(run(cosim, beside.squares), BESIDE, "squares", "CcuVariableMulVarToVar needs")


def test_a_cpp_host_shares_an_instance_and_hands_over_plain_pointers(cosim, capfd):
    result = cosim.run(HOST, pes=1, args="none")
    assert not result.findings, result.summary()
    assert "it needs 1800 buffers of die 0, and its instance has 1000" in "".join(
        capfd.readouterr()
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("die", "the die must be 0 to 1, not 2"),
        ("outside", "belongs in a kernel's function"),
        ("open", "still needs its HcommCcuKernelRegisterEnd"),
        ("early", "cannot be launched before HcommCcuKernelRegisterEnd"),
        ("dropped", "expected a CcuKernelHandle"),
        ("count", "Follow loads 1 arguments, but was launched with 0"),
        ("owned", "belongs to a communicator"),
    ],
)
def test_a_cpp_hosts_mistake_names_its_line(cosim, name, text):
    assert only_finding(cosim.run(HOST, pes=1, args=name), HOST, name, text).kind == "misuse"


@pytest.mark.parametrize("instance", ["own", "communicators"])
def test_a_cpp_host_runs_a_kernel_on_each_die(cosim, instance):
    result = cosim.run(DIES, pes=2, args=f"{{pe}} {instance}")
    assert not result.findings, result.summary()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crossed", "belongs to die 1, but the kernel is being registered on die 0"),
        ("index", "acquired with 1 notifies, so it has no notify 1"),
    ],
)
def test_a_mistake_with_two_dies_names_its_line(cosim, name, text):
    only_finding(cosim.run(DIES, pes=2, args=f"{{pe}} {name}"), DIES, name, text)


@pytest.mark.parametrize("target", [EXAMPLE, EXAMPLE / "from_python.py"], ids=["C++", "Python"])
@pytest.mark.parametrize(("root", "size"), [(2, 100), (1, 16384), (0, 40000)])
def test_the_example_broadcasts(cosim, target, root, size):
    result = cosim.run(target, pes=3, params={"root": root, "size": size})
    assert not result.findings, result.summary()


def test_a_sum_of_8_bit_floats_is_not_modelled_and_gets_no_verdict(cosim):
    (line,) = marked(OWN, "sums_fp8")
    with pytest.raises(UsageError, match=f"kernels.cpp:{line}: a sum of FP8E4M3 .* not modelled"):
        run(cosim, kernels.sums_fp8)
