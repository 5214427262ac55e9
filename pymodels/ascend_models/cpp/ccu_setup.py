"""Runs a user's C++ function of a ``cosim::CcuSetup``, as a CCU kernel that Python registers."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from .. import ccu
from ..base.errors import Fault, UsageError
from ..ccu.assembler import BuildError, current
from ..ccu.operands import immediate
from ..engine.pointer import Pointer
from ..engine.world import Pe
from ..frontends.cpp.context import Context
from ..frontends.cpp.instance import Instance
from ..frontends.cpp.wire import Command
from ..host.host import current_host
from .ccu_recording import Recording, borrowed_source, session
from .ccu_statements import DATA_TYPES, REDUCE_OPS

__all__ = ["ENTRY", "record_compiled"]

ENTRY = "__cosim_serve_ccu_setups"
"""What runs in place of ``main``."""

_OP_CODES = {name: code for code, name in REDUCE_OPS.items()}
_TYPE_CODES = {name: code for code, name in DATA_TYPES.items()}


@dataclass
class _Request:
    pe: Pe
    name: str = ""
    die: int = 0
    channels: list[int] = field(default_factory=list)
    parameters: dict[str, list[int]] = field(default_factory=dict)
    result: int = 0


def _request() -> _Request:
    return current_host().pe.state(_Request)


def record_compiled(
    instance: Instance, name: str, channels: object, parameters: Mapping[str, object]
) -> None:
    """Add what the function ``name`` records to the kernel that is being registered."""
    request, state = _request(), session()
    request.name, request.die = name, current().pool.die
    request.channels = [state.keep(_as_channel(each)) for each in _listed(channels)]
    request.parameters = {
        key: [_word(key, each) for each in _listed(value)] for key, value in parameters.items()
    }
    state.recording = kernel = Recording()
    try:
        with borrowed_source():
            Context(instance, 0, current_host()).serve(Command.RESUME, b"")
    except Fault:
        instance.dead = True  # It stands in the middle of the function.
        raise
    finally:
        state.recording = None
    if request.result:
        raise BuildError(f"{name} returned {request.result}, and not CCU_SUCCESS")
    kernel.finish()()


def _listed(value: object) -> Iterable[object]:
    return value if isinstance(value, list | tuple | range | np.ndarray) else [value]


def _as_channel(value: object) -> ccu.Channel:
    if not isinstance(value, ccu.Channel):
        raise BuildError(f"expected channels, such as ccu.mesh_channels() gives, not {value!r}")
    return value


def _word(name: str, value: object) -> int:
    """A number, or the vendor's code for an operator or an element type."""
    if isinstance(value, str) and value in _OP_CODES:
        return _OP_CODES[value]
    if isinstance(value, type | np.dtype) and (dtype := str(np.dtype(value))) in _TYPE_CODES:
        return _TYPE_CODES[dtype]
    try:
        return immediate(value if isinstance(value, Pointer) else operator.index(value), name)  # type: ignore[arg-type]
    except TypeError:
        raise BuildError(
            f"{name} must be an integer, a pointer, a dtype, a ReduceOp or a list of those, "
            f"not {value!r}"
        ) from None


# The rest is what cosim/ccu_setup.h and its loop call.


def symbol() -> bytes:
    """The mangled name, which only a function of the right parameter has."""
    name = _request().name.encode()
    return b"_Z%d%sRKN5cosim8CcuSetupE" % (len(name), name)


def refuse_name() -> None:
    name = _request().name
    raise UsageError(
        f"the C++ has no function `CcuResult {name}(const cosim::CcuSetup&)` outside a namespace"
    )


def describe() -> tuple[int, int, int, int]:
    request = _request()
    return request.pe.number, len(request.pe.world.pes), request.die, len(request.channels)


def channels() -> list[int]:
    return _request().channels


def length(name: str) -> int:
    return len(numbers(name))


def numbers(name: str) -> list[int]:
    request = _request()
    if name not in request.parameters:
        given = ", ".join(request.parameters) or "none"
        raise Fault(f"{request.name} reads the parameter {name}, but ccu.register gave it {given}")
    return request.parameters[name]


def number(name: str) -> int:
    if len(found := numbers(name)) != 1:
        raise Fault(f"the parameter {name} has {len(found)} numbers, so read it with list()")
    return found[0]


def returned(result: int) -> None:
    _request().result = result
