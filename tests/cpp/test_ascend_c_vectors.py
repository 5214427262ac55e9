"""Ascend C's vector operations, against numpy."""

import re

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

from ascend_models import acl, cpp, program

from .harness import PROGRAMS

SOURCE = PROGRAMS / "ascendc" / "vectors.cpp"
KERNELS = cpp.load(SOURCE)
BYTES, COUNT = 2048, 201
RNG = np.random.default_rng(0)


def run(cosim, chip, launches):
    """Each launch is a kernel's name, its argument, and its three tensors. Gives the outputs."""
    images = [
        (
            name,
            argument,
            np.concatenate([np.resize(each.view(np.uint8), BYTES) for each in tensors]),
        )
        for name, argument, *tensors in launches
    ]

    def main():
        data, outputs = acl.malloc(3 * BYTES), []
        for name, argument, image in images:
            acl.write(data, image)
            KERNELS[name][1](data, argument)
            acl.synchronize_device()
            outputs.append(acl.read(data + 2 * BYTES, BYTES))
        return outputs

    return cosim.run(program(chip=chip, pes=1)(main))


def outputs(cosim, chip, launches):
    result = run(cosim, chip, launches)
    assert not result.findings, result.summary()
    return result.returns[0]


NAMES = re.findall(r"CASE\((\w+)\(.*, n\)\)", SOURCE.read_text())
ARITHMETIC = {
    "Add": lambda a, b, out: a + b,
    "Sub": lambda a, b, out: a - b,
    "Max": lambda a, b, out: np.maximum(a, b),
    "Min": lambda a, b, out: np.minimum(a, b),
    "Adds": lambda a, b, out: a + 3,
    "Maxs": lambda a, b, out: np.maximum(a, 3),
    "Mins": lambda a, b, out: np.minimum(a, 3),
    "Duplicate": lambda a, b, out: np.full_like(a, 3),
}
PRODUCTS = {"Mul": lambda a, b, out: a * b, "Muls": lambda a, b, out: a * 3}
FLOATING = {
    "Div": lambda a, b, out: a / b,
    "AddRelu": lambda a, b, out: np.maximum(a + b, 0),
    "SubRelu": lambda a, b, out: np.maximum(a - b, 0),
    "MulAddDst": lambda a, b, out: a * b + out,
    "FusedMulAdd": lambda a, b, out: a * out + b,
    "Axpy": lambda a, b, out: a * 3 + out,
    "LeakyRelu": lambda a, b, out: np.where(a < 0, a * 3, a),
    "Abs": lambda a, b, out: abs(a),
    "Exp": lambda a, b, out: np.exp(a),
    "Ln": lambda a, b, out: np.log(a),
    "Sqrt": lambda a, b, out: a**0.5,
    "Rsqrt": lambda a, b, out: a**-0.5,
    "Reciprocal": lambda a, b, out: 1 / a,
    "Relu": lambda a, b, out: np.maximum(a, 0),
    "CreateVecIndex": lambda a, b, out: 3 + np.arange(COUNT),
    "ReduceSum": lambda a, b, out: a.sum(keepdims=True),
    "ReduceMax": lambda a, b, out: a.max(keepdims=True),
    "ReduceMin": lambda a, b, out: a.min(keepdims=True),
}
SHIFTS = {"ShiftLeft": lambda a, b, out: a << 3, "ShiftRight": lambda a, b, out: a >> 3}
BITS = {
    "And": lambda a, b, out: a & b,
    "Or": lambda a, b, out: a | b,
    "Not": lambda a, b, out: ~a,
    **SHIFTS,
}
WHOLE_DIVISION = {"Div": lambda a, b, out: np.trunc(a / b)}


@pytest.mark.parametrize(
    ("chip", "name", "dtype", "references"),
    [
        ("910B1", "_Float16", np.float16, ARITHMETIC | PRODUCTS | FLOATING),
        ("910B1", "float", np.float32, ARITHMETIC | PRODUCTS | FLOATING),
        ("910B1", "short", np.int16, ARITHMETIC | PRODUCTS | BITS),
        ("910B1", "int", np.int32, ARITHMETIC | PRODUCTS | SHIFTS),
        ("950", "__bf16", bfloat16, ARITHMETIC | PRODUCTS),
        ("950", "signed char", np.int8, ARITHMETIC | BITS),
        ("950", "unsigned int", np.uint32, {"Max": ARITHMETIC["Max"]} | BITS),
        ("950", "long", np.int64, ARITHMETIC | PRODUCTS | BITS | WHOLE_DIVISION),
    ],
)
def test_an_operation_computes_its_count_and_no_more(cosim, chip, name, dtype, references):
    is_float = np.dtype(dtype).kind not in "iu"
    drawn = RNG.choice([-9, -6, -5, -1, 1, 2, 3, 7, 10], (3, BYTES // np.dtype(dtype).itemsize))
    tensors = (drawn / 4 if is_float else drawn).astype(dtype)
    launches = [(f"by_count<{name}>", NAMES.index(each), *tensors) for each in references]
    wide = tensors[:, :COUNT].astype(np.float64 if is_float else np.int64)
    for operation, got in zip(references, outputs(cosim, chip, launches), strict=True):
        with np.errstate(invalid="ignore"):
            values = references[operation](*wide)
        expected = tensors[2].copy()
        expected[: len(values)] = values.astype(dtype)
        tolerance = 2.0 ** (1 - np.finfo(dtype).nmant) if operation in ("Exp", "Ln") else 0
        np.testing.assert_allclose(
            got.view(dtype).astype(float), expected.astype(float), tolerance, err_msg=operation
        )


NONE, RINT, FLOOR, CEIL, ROUND, TRUNC, ODD = range(7)
TIES = np.float32([2.5, 3.5, -2.5, 2.25, -2.75, 4, 0.25])
ROUNDED_TIES = {
    RINT: [2, 4, -2, 2, -3, 4, 0],
    FLOOR: [2, 3, -3, 2, -3, 4, 0],
    CEIL: [3, 4, -2, 3, -2, 4, 1],
    ROUND: [3, 4, -3, 2, -3, 4, 0],
    TRUNC: [2, 3, -2, 2, -2, 4, 0],
}


def beyond(power, values):
    """Further from zero by 2 ** power, where a float of that many fraction bits is whole."""
    return np.float32(values + np.copysign(2.0**power, TIES))


def test_a_cast_rounds_as_its_mode_says(cosim):
    large = 2**62 + 2**38  # Half-way between two floats.
    cases = [
        ("float, _Float16", ODD, beyond(10, TIES), np.float16(beyond(10, [3, 3, -3, 3, -3, 4, 1]))),
        ("float, _Float16", NONE, np.float32([1e5, 1e-7]), np.float16([np.inf, 1e-7])),
        ("float, _Float16", TRUNC, np.float32([1e5, np.inf]), np.float16([65504, np.inf])),
        ("float, int", RINT, np.float32([3e9, -3e9, np.nan]), np.int32([2**31 - 1, -(2**31), 0])),
        ("_Float16, signed char", NONE, np.float16([200, -200, 1.5]), np.int8([127, -128, 2])),
        ("long, float", RINT, np.int64([large, large + 1]), np.float32([2**62, 2**62 + 2**39])),
        ("float, cosim::Float8<4>", RINT, TIES * 7, (TIES * 7).astype(float8_e4m3fn)),
    ]
    for mode, whole in ROUNDED_TIES.items():
        cases += [
            ("float, int", mode, TIES, np.int32(whole)),
            ("float, _Float16", mode, beyond(10, TIES), np.float16(beyond(10, whole))),
            ("float, __bf16", mode, beyond(7, TIES), beyond(7, whole).astype(bfloat16)),
        ]
    launches = [(f"cast<{types}>", mode, given, given, given) for types, mode, given, _ in cases]
    for (*case, expected), got in zip(cases, outputs(cosim, "950", launches), strict=True):
        assert got.view(expected.dtype)[: len(expected)].tolist() == expected.tolist(), case


def shaped_results(a, b, out):
    """For each case of the kernel ``shaped``, where it writes and what."""
    rows, lanes, kept = a.reshape(-1, 64), np.arange(20), b[:100][a[:100] > 0]
    strided = a.reshape(4, 8, 16)[:3, :, :8].reshape(3, 64)[:, :20]
    largest, least = a[:300].argmax(), rows[:2].argmin(axis=1)

    def bits(index):
        return np.uint32(index).view(np.float32)

    return [
        (np.add.outer([0, 64, 128], lanes), strided + b[:20]),
        (np.s_[:64], out[:64] + rows.sum(axis=0)),
        (np.s_[1:128:2], 2 * a[1:128:2]),
        (np.add.outer([0, 16, 32, 48], lanes[:3]), 5),
        (np.s_[:70], abs(a[:70])),
        (np.s_[:128], a[:128]),
        (np.s_[:128], np.concatenate([np.tile(a[:8], 8), np.tile(a[8:16], 8)])),
        (np.s_[:128], np.minimum(a, b)[:128]),
        (np.s_[:100], np.where(a >= 2, b, -1)[:100]),
        (np.r_[0, 8 : 8 + len(kept)], [len(kept), *kept]),
        (np.s_[:32], a[1:128:4]),
        (np.s_[:100], a[101:1:-1]),
        (np.s_[:128], a[:16].repeat(8)),
        (np.s_[:64], a[:4].repeat(16)),
        (np.s_[:2], [a[largest], bits(largest)]),
        (3, a.reshape(-1, 16)[:4, :10].sum()),
        (np.s_[:8:2], rows[:4, :50].sum(axis=1)),
        (np.s_[:4], np.stack([rows[:2].min(axis=1), bits(least)], axis=1).ravel()),
        (np.s_[:16], a[:128].reshape(-1, 8).max(axis=1)),
        (np.s_[:64], a[:128:2] + a[1:128:2]),
        (np.s_[:3], a.reshape(-1, 16)[:3, :11].sum(axis=1)),
    ]


@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_masks_strides_selections_and_reductions(cosim, chip):
    tensors = np.float32(RNG.integers(-99, 99, (3, BYTES // 4)))
    results = shaped_results(*tensors)
    launches = [("shaped", case, *tensors) for case in range(len(results))]
    for case, got in enumerate(outputs(cosim, chip, launches)):
        expected, (where, values) = tensors[2].copy(), results[case]
        expected[where] = values
        np.testing.assert_array_equal(got.view(np.float32), expected, err_msg=f"case {case}")


@pytest.mark.parametrize(
    ("case", "refusal"),
    list(
        enumerate(
            [
                ("access-fault", "Add", "bytes 32..2079 of the TBuf"),
                ("access-fault", "Adds", "bytes 1792..2303 of the TBuf"),
                ("access-fault", "Gather", "bytes 2048..2051 of the TBuf"),
                ("misuse", "Add", "a source must be 32 B aligned"),
                ("misuse", "Add", "Add takes float16, float32, int16, int32, and not int8"),
                ("misuse", "Abs", "a repeat has 64 such elements"),
                ("misuse", "Cast", "and not CAST_NONE"),
                ("misuse", "Cast", "has no Cast from float32 to int8"),
                ("misuse", "Compare", "leaves out the last 6"),
                ("uninitialised-read", "Add", ""),
                ("uninitialised-read", "ReduceSum", "ReduceSum"),
            ]
        )
    ),
)
def test_what_a_910b_refuses_is_named(cosim, case, refusal):
    kind, call, text = refusal
    result = run(cosim, "910B1", [("refused", case, *np.ones((3, 8), np.float32))])
    assert [finding.kind for finding in result.findings] == [kind], result.summary()
    assert text in result.findings[0].message
    assert f"{call}(" in SOURCE.read_text().splitlines()[result.findings[0].sites[0].line - 1]
