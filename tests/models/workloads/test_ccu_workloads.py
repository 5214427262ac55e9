"""The CCU workloads give the right bytes, and the checker has nothing to say about them."""

import itertools

import pytest

from ascend_models import UsageError, workloads

MESH = ["broadcast", "ccu-allgather", "ccu-reducescatter", "ccu-allreduce", "ccu-alltoall"]
ALL = [*MESH, "ccu-allreduce-ring"]
REDUCING = [name for name in ALL if "reduce" in name]
TYPES = ["fp32", "fp16", "bf16", "int8", "uint8", "int16", "int32"]


def assert_clean(cosim, name, pes, seed=0, **params):
    result = cosim.run(name, pes=pes, seed=seed, params=params)
    assert result.passed
    assert not result.findings


@pytest.mark.parametrize("size", [1, 100, 4096, 8192, 10000, 524288, 1000000])
def test_broadcast_reaches_the_main_group_and_each_kind_of_tail(cosim, size):
    assert_clean(cosim, "broadcast", 2, size=size, root=size % 3 % 2)


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(("pes", "seed"), [(2, 1), (5, 2), (8, 0)])
def test_default_size(cosim, name, pes, seed):
    assert_clean(cosim, name, pes, seed)


@pytest.mark.parametrize("name", ALL[1:])
def test_fewer_elements_than_pes(cosim, name):
    assert_clean(cosim, name, 5, size=6, dtype="fp16")


@pytest.mark.parametrize("name", REDUCING)
@pytest.mark.parametrize(("dtype", "op"), list(itertools.product(TYPES, ["sum", "max", "min"])))
def test_each_type_and_operator(cosim, name, dtype, op):
    assert_clean(cosim, name, 2, size=260, dtype=dtype, op=op)


@pytest.mark.parametrize("name", REDUCING)
def test_rounding_follows_the_order_of_the_fold(cosim, name):
    assert_clean(cosim, name, 8, size=512, dtype="bf16")


@pytest.mark.long
@pytest.mark.parametrize("name", ALL[1:])
@pytest.mark.parametrize("dtype", ["fp32", "int8"])
def test_large(cosim, name, dtype):
    assert_clean(cosim, name, 2, 5, size=1_200_004, dtype=dtype)


@pytest.mark.long
@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("pes", [9, 16])
def test_many_pes(cosim, name, pes):
    assert_clean(cosim, name, pes, pes, **({"dtype": "fp16"} if name in REDUCING else {}))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("broadcast", {"pes": 17}, "must be 2 to 16, not 17"),
        ("broadcast", {"pes": 1}, "must be 2 to 16, not 1"),
        ("broadcast", {"pes": 4, "params": {"root": 4}}, "root must be 0 to 3"),
        ("broadcast", {"params": {"size": 0}}, "size must be 1 to"),
        ("broadcast", {"chip": "910B1"}, "has no CCU"),
        ("ccu-allgather", {"params": {"size": 6}}, "multiple of 4 for fp32"),
        ("ccu-alltoall", {"pes": 16, "params": {"size": "17M"}}, "size must be 1 to 16777216"),
        ("ccu-allreduce-ring", {"pes": 64, "params": {"size": "2M"}}, "1 to 1048576 at 64 PEs"),
        ("ccu-allreduce", {"pes": 9, "params": {"dtype": "int8"}}, "takes 2 to 8 PEs"),
        ("ccu-reducescatter", {"params": {"op": "prod"}}, "one of sum, max, min"),
    ],
)
def test_bad_input_is_refused_with_no_hardware(name, options, message):
    with pytest.raises(UsageError, match=message):
        workloads.load(name).settings(**options)
