"""32-bit signals, over the load/store path."""

from enum import IntEnum

import numpy as np

from .. import cce
from ..base.arguments import integer
from ..base.errors import Fault
from ..engine.pointer import Pointer
from ..engine.process import current
from .heap import translate
from .hosted import also_on_host
from .mte import add_by_copy
from .operands import as_type


class SignalOp(IntEnum):
    """What a signal does to its word."""

    SET = 0
    ADD = 1


SIGNAL_SET, SIGNAL_ADD = SignalOp


@also_on_host
def signal_op(sig_addr: Pointer, signal: int, sig_op: SignalOp, pe: int) -> None:
    """Set, or add to, an int32 on ``pe``.

    A set waits for no copy, and writes its whole cache line back. An add drains the pipes before
    and after, and is atomic.
    """
    word = translate("the signal", as_type("the signal", sig_addr, np.int32), pe)
    signal = integer("the signal's value", signal, -(1 << 31), (1 << 32) - 1)
    if word.address % 4:
        raise Fault(f"the signal must be 4 B aligned, and {word.address:#x} is not")
    if sig_op == SIGNAL_SET:
        set_flag_word(word, signal)
    elif sig_op == SIGNAL_ADD:
        cce.pipe_barrier(cce.PIPE_ALL)
        add_by_copy(word, signal)
        cce.pipe_barrier(cce.PIPE_ALL)
    else:
        operations = " or ".join(map(current().spell, ("SIGNAL_SET", "SIGNAL_ADD")))
        raise Fault(f"the operation must be {operations}, not {sig_op!r}")


def set_flag_word(word: Pointer, value: float) -> None:
    with cce.flag_access():
        word[0] = value
    cce.dcci(word)
