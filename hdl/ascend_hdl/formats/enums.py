"""Amaranth's ``IntEnum``, which takes a ``shape``, in a form that a type checker can follow."""

import enum
from typing import TYPE_CHECKING

__all__ = ["IntEnum"]

if TYPE_CHECKING:

    class IntEnum(enum.IntEnum):
        """Codes of ``shape`` bits, so that a new member cannot widen a layout unnoticed."""

        def __init_subclass__(cls, *, shape: int) -> None: ...

else:
    from amaranth.lib.enum import IntEnum
