"""``DumpTensor``."""

from typing import cast

import numpy as np

from ...aicore.core import current_core
from ...engine.pointer import Pointer
from ...frontends.cpp.context import Context

__all__: list[str] = []


def dump_tensor(start: Pointer, label: int, count: int) -> None:
    core, size = current_core(), count * start.itemsize
    core.check_bounds(start, size)
    core.drain_pipes()
    values = np.frombuffer(start.allocation.region.read(start.address, size), start.dtype)
    text = f"DumpTensor {label}: [{', '.join(map(str, values))}]\n"
    cast(Context, core.source).output.write(text.encode())
