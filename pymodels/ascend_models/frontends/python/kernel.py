"""``@kernel``, which marks a Python function as device code."""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from types import ModuleType, NoneType
from typing import Any

import numpy as np

from ...base.errors import Fault
from ...engine.pointer import Pointer
from ...engine.process import current
from ...host.launch import Kernel
from .own_state import OwnState, may_draw
from .unrun import call_plain

__all__ = ["kernel"]

_UNCHANGING = (Pointer, int, float, str, bytes, NoneType, np.number, np.dtype, ModuleType)


def kernel(
    *, ratio: Sequence[int] = (1, 2), ffts: bool = True
) -> Callable[[Callable[..., object]], Kernel]:
    """Mark device code. Each block has ``ratio`` = (cube, vector) cores, and each runs it."""
    return lambda function: _PythonKernel(function, ratio, ffts)


class _PythonKernel(Kernel):
    """As on a device, a launch copies its arguments, and each core gets a copy of its own."""

    def body(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Callable[[], object]:
        launched = self._copied([*args, *keywords.values()])
        changing = [each for each in launched if not isinstance(each, _UNCHANGING)]
        draws = self._may_draw or may_draw(*changing)

        def run() -> None:
            if draws:
                current().world.state(OwnState).follow(current())
            own = self._copied(launched) if changing else launched
            named = dict(zip(keywords, own[len(args) :], strict=True))
            call_plain("a kernel", self.function, *own[: len(args)], **named)

        return run

    @cached_property
    def _may_draw(self) -> bool:
        return may_draw(self.function)

    def _copied(self, values: list[Any]) -> list[Any]:
        copies: dict[int, Any] = {id(v): v for v in values if isinstance(v, _UNCHANGING)}
        try:
            return copy.deepcopy(values, copies)
        except (TypeError, copy.Error) as error:
            message = f"a launch copies its arguments, and one for {self.name} cannot be: {error}"
        raise Fault(message)
