"""The types that each chip's vector operations take, by the vendor's manual."""

from ...aicore.core import current_core
from ...base.errors import Fault
from ...engine.pointer import Pointer

__all__ = ["require_cast", "require_type"]

_FLOATS = "float16 float32"
_COMMON = f"{_FLOATS} int16 int32"
_LONG = "int64 uint64"
_BYTES = "int8 uint8"
_WIDE_INTEGERS = "int16 uint16 int32 uint32"
_MOVED = f"{_FLOATS} bfloat16 {_WIDE_INTEGERS}"
_EVERY = f"{_MOVED} {_BYTES} {_LONG}"

_TYPES = {
    name: (both.split(), f"{both} {only_950}".split())
    for names, both, only_950 in (
        ("Add Sub Max Min", _COMMON, _EVERY),
        ("Mul", _COMMON, f"{_MOVED} {_LONG}"),
        ("Div", _FLOATS, f"{_WIDE_INTEGERS} {_LONG}"),
        ("And Or", "int16 uint16", f"{_WIDE_INTEGERS} {_BYTES} {_LONG}"),
        ("Not", "int16 uint16", f"{_FLOATS} {_WIDE_INTEGERS} {_BYTES} {_LONG}"),
        ("Adds Maxs Mins", _COMMON, f"bfloat16 {_BYTES} {_LONG}"),
        ("Muls", _COMMON, f"bfloat16 {_LONG}"),
        ("ShiftLeft ShiftRight", _WIDE_INTEGERS, f"{_BYTES} {_LONG}"),
        ("Exp Ln Sqrt Rsqrt Reciprocal LeakyRelu Sum", _FLOATS, ""),
        ("BlockReduceSum BlockReduceMax BlockReduceMin PairReduceSum", _FLOATS, ""),
        ("Abs", _FLOATS, "int8 int16 int32 int64"),
        ("Relu", f"{_FLOATS} int32", "int64"),
        ("AddRelu SubRelu", f"{_FLOATS} int16", _LONG),
        ("Axpy MulAddDst FusedMulAdd", _FLOATS, f"bfloat16 {_LONG}"),
        ("Duplicate Copy Brcb Gather", _MOVED, f"{_EVERY} float8_e4m3fn float8_e5m2"),
        ("GatherMask", _MOVED, _BYTES),
        ("Broadcast", f"{_FLOATS} {_BYTES}", _EVERY),
        ("CreateVecIndex", _COMMON, "int8 int64"),
        ("Compare", f"{_FLOATS} int32", _EVERY),
        ("Select", _FLOATS, _EVERY),
        ("ReduceSum", _FLOATS, _LONG),
        ("ReduceMax ReduceMin", _FLOATS, f"{_WIDE_INTEGERS} {_LONG}"),
        ("WholeReduceSum WholeReduceMax WholeReduceMin", _FLOATS, _WIDE_INTEGERS),
    )
    for name in names.split()
}

_ROUNDED = "RINT FLOOR CEIL ROUND TRUNC"
_CASTS_OF_BOTH = {
    "NONE": "int8>float16 uint8>float16 int16>float32 float16>float32 bfloat16>float32 "
    "int32>int16 int32>int64 int64>int32",
    _ROUNDED: "float16>int16 float16>int32 bfloat16>int32 float32>int16 float32>int32 "
    "float32>int64 float32>bfloat16 float32>float32 int64>float32",
    f"NONE {_ROUNDED}": "int16>float16 float16>int8 float16>uint8 int32>float32 int32>float16",
    f"NONE {_ROUNDED} ODD": "float32>float16",
}
_CASTS_OF_950 = {
    "NONE": "int8>int16 int8>int32 uint8>uint16 uint8>uint32 int16>uint8 int16>int32 int16>uint32 "
    "uint16>uint8 uint16>uint32 int32>uint8 int32>uint16 uint32>uint8 uint32>int16 uint32>uint16 "
    "float8_e4m3fn>float32 float8_e5m2>float32",
    _ROUNDED: "float16>bfloat16 bfloat16>float16",
    "RINT": "float32>float8_e4m3fn float32>float8_e5m2",
}


def require_type(operation: str, tensor: Pointer) -> None:
    chip = current_core().world.chip
    allowed = _TYPES[operation][chip.is_950]
    if tensor.dtype.name not in allowed:
        names = ", ".join(dict.fromkeys(allowed))
        raise Fault(f"on a {chip.name}, {operation} takes {names}, and not {tensor.dtype}")


def require_cast(dst: Pointer, src: Pointer, mode: str) -> None:
    chip = current_core().world.chip
    casts = [*_CASTS_OF_BOTH.items(), *(_CASTS_OF_950.items() if chip.is_950 else ())]
    pair, what = f"{src.dtype}>{dst.dtype}", f"Cast from {src.dtype} to {dst.dtype}"
    allowed = next((modes.split() for modes, pairs in casts if pair in pairs.split()), None)
    if allowed is None:
        raise Fault(f"a {chip.name} has no {what}: go by way of another type")
    if mode not in allowed:
        names = ", ".join(f"CAST_{each}" for each in allowed)
        raise Fault(f"a {what} takes {names}, and not CAST_{mode}")
