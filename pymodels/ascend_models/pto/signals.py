"""TNOTIFY, TWAIT and TTEST. A signal is an int32, reached through the scalar cache."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from .. import cce
from ..aicore.core import current_core
from ..base.errors import Fault
from ..engine.pointer import Pointer
from ..engine.polling import sleep_until_changed
from .conditions import Cmp, Condition, condition
from .kinds import NotifyOp, choose
from .operands import GlobalTensor


def _signals(given: GlobalTensor | Pointer) -> GlobalTensor:
    tensor = given if isinstance(given, GlobalTensor) else GlobalTensor(given)
    if tensor.data.dtype != np.int32:
        raise Fault(f"a signal is an int32, not {tensor.data.dtype}")
    return tensor


def _conditions(given: GlobalTensor | Pointer, value: int, cmp: Cmp | str) -> Iterator[Condition]:
    tensor, cmp = _signals(given), choose("cmp", Cmp, cmp)
    return (condition(tensor.at(index), cmp, value) for index in product(*map(range, tensor.shape)))


def tnotify(signal: GlobalTensor | Pointer, value: int, op: NotifyOp | str) -> None:
    """Set the first element, or add to it. The pipes are drained after that, and not before."""
    word, op = _signals(signal).data, choose("op", NotifyOp, op)
    cce.dcci(word)
    if op is NotifyOp.ATOMIC_ADD:
        cce.st_atomic(value, word)
    else:
        word[0] = value  # An ordinary store, so two sets that have no order race.
    cce.dcci(word)
    cce.dsb(cce.DSB_DDR)
    cce.pipe_barrier(cce.PIPE_ALL)


def twait(signal: GlobalTensor | Pointer, value: int, cmp: Cmp | str) -> None:
    """Wait until one pass over the elements finds that each compares so with ``value``."""
    while True:
        for each in _conditions(signal, value, cmp):
            holds, seen = each.look(insists=True)
            if not holds:
                now = each.word.element.unpack(seen.data)
                wanted = f"for {each.describe()}, and sees {now}"
                sleep_until_changed(current_core(), [seen], wanted)
                break
        else:
            return


def ttest(signal: GlobalTensor | Pointer, value: int, cmp: Cmp | str) -> bool:
    """One pass of ``twait``."""
    return all(each.test() for each in _conditions(signal, value, cmp))
