"""``@program``: the function that each PE's host runs, and the settings of one run of it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..base.errors import UsageError
from .chips import CHIPS, Chip, find_chip
from .parameters import Parameter, Range, parameters_of
from .timing import Timing, find_timing

__all__ = ["MAX_PES", "MAX_SEED", "POLL_LIMIT", "Program", "Settings", "program", "require_plain"]

MAX_PES = 64
MAX_SEED = (1 << 32) - 1
POLL_LIMIT = 10_000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that decides a run. ``Program.settings`` makes one from unchecked input."""

    chip: Chip
    pes: int
    seed: int = 0
    params: Mapping[str, Any] = field(default_factory=dict)
    timing: Timing = field(default_factory=Timing)
    max_cycles: int | None = None
    """``None`` takes the timing profile's ``cycle_limit``."""
    poll_limit: int = POLL_LIMIT
    """Unchanged reads after which the author's own poll loop counts as stuck."""
    check: bool = True
    pdb: bool = False
    """Open the debugger, on this process's terminal, in the frame of the first error."""


@dataclass(frozen=True, kw_only=True)
class Program:
    main: Callable[..., object]
    chip: str = "950"
    pes: int = 1
    pe_range: Range = field(default=Range(1, MAX_PES))
    needs: tuple[str, ...] = ()
    validate: Callable[[Settings], None] | None = None

    @property
    def name(self) -> str:
        return self.main.__name__

    @property
    def about(self) -> str:
        """The first line of ``main``'s docstring, or else of its module's."""
        text = inspect.getdoc(self.main) or self.main.__globals__.get("__doc__") or ""
        return text.strip().partition("\n")[0]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.main)

    def settings(
        self,
        *,
        chip: str | None = None,
        pes: int | None = None,
        seed: int = 0,
        params: Mapping[str, object] | None = None,
        timing: Timing | str = "default",
        max_cycles: int | None = None,
        poll_limit: int = POLL_LIMIT,
        check: bool = True,
        pdb: bool = False,
    ) -> Settings:
        """Fill in the program's defaults, and check everything. Raises ``UsageError``.

        It needs no hardware. The values of ``params`` are text or Python values.
        """
        pes = self.pes if pes is None else pes
        _require("the PE count", pes, self.pe_range)
        _require("the PE count", pes, Range(1, MAX_PES))
        _require("the seed", seed, Range(0, MAX_SEED))
        _require("the poll limit", poll_limit, Range(1, 1 << 40))
        if max_cycles is not None:
            _require("the cycle limit", max_cycles, Range(1, 1 << 40))
        settings = Settings(
            chip=self._find_chip(self.chip if chip is None else chip),
            pes=pes,
            seed=seed,
            params=self._bind(params or {}),
            timing=find_timing(timing) if isinstance(timing, str) else timing,
            max_cycles=max_cycles,
            poll_limit=poll_limit,
            check=check,
            pdb=pdb,
        )
        if self.validate is not None:
            self.validate(settings)
        return settings

    def _find_chip(self, name: str) -> Chip:
        chip = find_chip(name)
        for unit in self.needs:
            if unit not in chip.units:
                able = ", ".join(each.name for each in CHIPS if set(self.needs) <= set(each.units))
                raise UsageError(f"{chip.name} has no {unit.upper()}; choose from {able}")
        return chip

    def _bind(self, given: Mapping[str, object]) -> dict[str, Any]:
        values = {name: each.default for name, each in self.parameters.items() if not each.required}
        for name, value in given.items():
            parameter = self.parameters.get(name.replace("-", "_"))
            if parameter is None:
                known = ", ".join(self.parameters) or "none"
                raise UsageError(f"unknown parameter {name!r}; this program takes {known}")
            values[parameter.name] = parameter.convert(value)
        for name in self.parameters:
            if name not in values:
                raise UsageError(f"{name} has no default; give it with -p {name}=VALUE")
        return values


def require_plain(function: Callable[..., object], role: str) -> None:
    """A call of a generator or a coroutine would do nothing, and the run would pass."""
    tests = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
    if any(test(function) for test in tests):
        raise UsageError(f"{role} must be a plain function, with no async and no yield")


def _require(what: str, value: int, limits: Range) -> None:
    if not isinstance(value, int) or value not in limits:
        raise UsageError(f"{what} must be {limits}, not {value!r}")


def program(
    *,
    chip: str = "950",
    pes: int = 1,
    pe_range: tuple[int, int] = (1, MAX_PES),
    needs: tuple[str, ...] | str = (),
    validate: Callable[[Settings], None] | None = None,
) -> Callable[[Callable[..., object]], Program]:
    """Mark the function that runs once on each PE's host. ``chip`` and ``pes`` are defaults.

    The rest refuses bad input before anything is built: ``pe_range`` is inclusive, ``needs`` names
    units (``"udma"``, ``"ccu"``), and ``validate`` raises ``UsageError`` for what is left. Limit a
    single parameter in its annotation, with ``Literal`` or ``Annotated[int, Range(low, high)]``.
    """
    units = tuple(unit.lower() for unit in ((needs,) if isinstance(needs, str) else needs))
    known = find_chip("950").units
    for unit in units:
        if unit not in known:
            raise UsageError(f"needs names no unit {unit!r}; choose from {', '.join(known)}")

    def mark(main: Callable[..., object]) -> Program:
        require_plain(main, "a program")
        return Program(
            main=main, chip=chip, pes=pes, pe_range=Range(*pe_range), needs=units, validate=validate
        )

    return mark
