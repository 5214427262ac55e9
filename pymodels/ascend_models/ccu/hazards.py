"""What the vendor's translator accepts, and then gets wrong. Ours gets it right, and warns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..base.defects import Defect
from ..base.origin import Origin
from .wording import worded

__all__ = ["Hazard", "Hazards"]

_GENERATOR = "hcomm at 8958adbf03, CcuRepLoopGroupBundleTranslate in ccu_ins_generator_v1.cc"
_DIRTY_ZERO = Defect(
    "add a variable that you have set to 0, or put the loop group inside an if_", _GENERATOR
)
_ENGINE_IN_ZERO = Defect("add a variable that you have set to 0", _GENERATOR)
_SPENT_WORD = Defect("set the variable again before each loop group", _GENERATOR)
_SCATTERED_BUFFERS = Defect(
    "take them, in order, from one ccu.Array", "hcomm's manual at 8958adbf03, LocalReduce.md"
)
_MISPLACED_END = Defect(
    "give it an empty CCU_ELSE, or let another statement follow it",
    "hcomm at 8958adbf03, FuncBlockBegin and FuncBlockEnd in ccu_kernel.cc",
)


class Hazard(NamedTuple):
    """A warning, and the kernel's lines that it is about."""

    defect: Defect
    what: str
    origins: tuple[Origin, ...]


class Hazards:
    """Follows one kernel's statements, with the state that the vendor's code would be in."""

    def __init__(self) -> None:
        self.found: list[Hazard] = []
        self._group: Origin | None = None
        """The loop group whose jump target is still in the zero register."""
        self._spent: dict[int, Origin] = {}
        """The XNs that a loop group has added an engine's number to."""
        self._written: list[int] = []

    def label(self) -> None:
        """A label is a NOP, which restores the zero register."""
        self._group = None

    def written(self, xn: int) -> None:
        self._spent.pop(xn, None)
        self._written.append(xn)

    def move(self, origin: Origin) -> None:
        """The vendor's move adds the zero register to its source."""
        if self._group is not None:
            what = (
                f"the move at {origin.place} follows the loop group at {self._group.place} with no "
                "branch between, so the vendor's translator adds a jump target to the value"
            )
            self._add(_DIRTY_ZERO, what, origin, self._group)

    def group(self, origin: Origin, words: list[int], moves: list[Origin]) -> None:
        """Its loops take their words from these XNs, and their bodies hold these moves."""
        for move in moves:
            if words:
                what = (
                    f"the move at {move.place} is in a loop body, where the vendor's translator "
                    "can add a loop engine's number to the value"
                )
                self._add(_ENGINE_IN_ZERO, what, move, origin)
            else:
                self.move(move)
        for xn in words:
            if xn in self._spent:
                self._run_twice(origin, self._spent[xn])
            self._spent[xn] = origin
        self._group = origin

    @contextmanager
    def branch(self, repeats: bool) -> Iterator[None]:
        """Statements that may be skipped, or run again. Only what is certain is kept after them."""
        before, start = dict(self._spent), len(self._written)
        yield
        for xn in self._spent.keys() - before.keys():
            origin = self._spent.pop(xn)
            if repeats and xn not in self._written[start:]:
                self._run_twice(origin)

    def buffers(self, origin: Origin, ids: list[int], in_one_array: bool) -> None:
        if not in_one_array or ids != list(range(ids[0], ids[0] + len(ids))):
            what = (
                f"the reduction at {origin.place} has buffers that need not be neighbours, which "
                "the vendor's manual leaves undefined"
            )
            self._add(_SCATTERED_BUFFERS, what, origin)

    def misplaced_end(self, origin: Origin, where: str) -> None:
        what = (
            f"the CCU_IF at {origin.place} {where}, so the vendor's translator puts its end on the "
            "wrong side of the Func's edge, and it jumps there when the condition fails"
        )
        self._add(_MISPLACED_END, what, origin)

    def _run_twice(self, origin: Origin, *earlier: Origin) -> None:
        what = (
            f"the loop group at {origin.place} takes a Loop's word from a variable that a loop "
            "group has used already. The vendor's translator adds the engine's number to that "
            "variable each time"
        )
        self._add(_SPENT_WORD, what, origin, *earlier)

    def _add(self, defect: Defect, what: str, *origins: Origin) -> None:
        defect = defect._replace(cure=worded(defect.cure, origins[0]))
        self.found.append(Hazard(defect, what, origins))
