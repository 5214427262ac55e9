"""A set of small numbers: of queues, of slots or of transfer ids."""

from amaranth import Const, Module, Signal, Value

__all__ = ["BitSet"]


class BitSet:
    """A set of small numbers in a register, empty after reset.

    ``add`` and ``discard`` act under the enclosing conditions. Call ``finish`` after the last of
    them, outside any ``m.If``. If both name one number in a cycle, ``add`` wins.
    """

    def __init__(self, m: Module, name: str, size: int) -> None:
        self._m = m
        self.bits = Signal(size, name=name)
        self._added: Value = Const(0, size)
        self._discarded: Value = Const(0, size)

    def has(self, number: Value) -> Value:
        return self.bits.bit_select(number, 1)

    def add(self, number: Value) -> None:
        self._added |= self._mask(number, "add")

    def discard(self, number: Value) -> None:
        self._discarded |= self._mask(number, "discard")

    def finish(self, except_for: Value | None = None) -> None:
        """``except_for`` has a bit for each number to leave out, even if it was just added."""
        members = self.bits & ~self._discarded | self._added
        self._m.d.sync += self.bits.eq(members if except_for is None else members & ~except_for)

    def _mask(self, number: Value, verb: str) -> Value:
        active = Signal(name=f"{self.bits.name}_{verb}")
        self._m.d.comb += active.eq(1)
        size = len(self.bits)
        return (active << number[: (size - 1).bit_length()])[:size]
