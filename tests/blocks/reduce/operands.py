"""Bit patterns that are hard on an adder, as unsigned arrays."""

import itertools

import ml_dtypes
import numpy as np

from ascend_cosim.bench.reduce import NUMPY_TYPES


def unsigned(dtype):
    return np.dtype(f"u{NUMPY_TYPES[dtype].itemsize}")


def is_float(dtype):
    return not np.issubdtype(NUMPY_TYPES[dtype], np.integer)


def corners(dtype):
    bits = 8 * unsigned(dtype).itemsize
    sign = 1 << bits - 1
    if not is_float(dtype):
        magnitudes = [0, 1, sign >> bits // 2, sign - 2, sign - 1]
    else:
        info = ml_dtypes.finfo(NUMPY_TYPES[dtype])
        unit, top = 1 << info.nmant, (1 << info.nexp) - 1
        one, infinity = top // 2 * unit, top * unit
        half_ulp = (info.nmant + 1) * unit  # Take it from a power of two to get that number's tie.
        magnitudes = [
            *(0, 1, unit // 2, unit - 1, unit, unit + 1, 2 * unit),
            *(one - 1, one, one + 1, one + unit - 1),
            *(one - half_ulp + step for step in (-unit, -unit + 1, -1, 0, 1)),
            *(infinity - unit - half_ulp + step for step in (-1, 0)),
            *(infinity - 1, infinity, infinity + 1, infinity + unit // 2, sign - 1),
        ]
    return np.array([value | s for value in magnitudes for s in (0, sign)], unsigned(dtype))


def crossed(dtype):
    """Every pair of corners, as two arrays."""
    return np.array(list(itertools.product(corners(dtype), repeat=2)), unsigned(dtype)).T


def every_special(dtype, per_beat):
    """Each pair of the smallest, largest and non-finite values, in every place of a beat."""
    kind, info = unsigned(dtype), ml_dtypes.finfo(NUMPY_TYPES[dtype])
    infinity, sign = (1 << info.nexp) - 1 << info.nmant, 1 << info.nmant + info.nexp
    values = [
        value | s for value in (0, 1, infinity - 1, infinity, infinity + 1) for s in (0, sign)
    ]
    return np.array(list(itertools.product(values, repeat=2)), kind).repeat(per_beat, axis=0).T


def every_exponent(rng, dtype, per_beat):
    """Each exponent against its neighbours, on either side and in every place of a beat."""
    kind, info = unsigned(dtype), ml_dtypes.finfo(NUMPY_TYPES[dtype])
    exponents = np.arange(1 << info.nexp).repeat(per_beat)
    pairs = np.array(
        [np.tile(exponents, 2), np.r_[exponents - 1, exponents + 1] % (1 << info.nexp)]
    )
    sign_and_fraction = 1 << info.nmant + info.nexp | (1 << info.nmant) - 1
    others = rng.integers(0, 1 << 8 * kind.itemsize, pairs.shape) & sign_and_fraction
    return (pairs << info.nmant | others).astype(kind)


def related(rng, dtype, arrays, elements):
    """Random arrays whose elements are often close enough to cancel, carry, tie or be subnormal."""
    kind = unsigned(dtype)
    bits = 8 * kind.itemsize

    def noise(shape=(arrays, elements)):
        return rng.integers(0, 1 << bits, shape, kind)

    def sometimes(chance, instead, usual):
        return np.where(rng.random(usual.shape) < chance, instead, usual)

    def shifts(most):
        return rng.integers(0, most, (arrays, elements), kind)

    base = sometimes(0.3, rng.choice(corners(dtype), elements), noise(elements))
    values = base + (noise() >> shifts(bits)) - (noise() >> shifts(bits))
    if is_float(dtype):
        fraction = ml_dtypes.finfo(NUMPY_TYPES[dtype]).nmant
        values = sometimes(0.4, values - (shifts(fraction + 5) << fraction), values)
        few = shifts(fraction + 1)
        values = sometimes(0.3, values >> few << few, values)
    values = sometimes(0.5, values ^ kind.type(1 << bits - 1), values)
    return sometimes(0.1, noise(), values)
