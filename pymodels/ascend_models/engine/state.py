"""Room for a library's own state, on the run, the PE or the core that it belongs to."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, TypeVar, cast

__all__ = ["HoldsState"]

T = TypeVar("T")


class HoldsState:
    """Lets a higher layer keep something for as long as this object lives."""

    def state(self, make: Callable[[Self], T]) -> T:
        """What ``make(self)`` gave. It is called on first use."""
        if make not in self._states:
            self._states[make] = make(self)
        return cast(T, self._states[make])

    def forget(self, make: Callable[[Self], object]) -> None:
        """The next ``state(make)`` starts afresh."""
        self._states.pop(make, None)

    @cached_property
    def _states(self) -> dict[object, Any]:
        return {}
