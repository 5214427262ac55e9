"""``@program``: the function that each PE's host runs, and the settings of one run of it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ascend_hdl.config import MAX_PES

from ..base.errors import UsageError
from .chips import CHIPS, Chip, find_chip
from .delays import Delay
from .options import Options
from .parameters import Parameter, Range, parameters_of
from .timing import Timing
from .timing_file import load_timing, with_assignments
from .traffic import Traffic

__all__ = ["MAX_PES", "Program", "Settings", "program", "require_plain"]


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """A run's options, with all that they name looked up and the program's defaults filled in.

    ``Program.settings`` makes one. A ``max_cycles`` of ``None`` stands for the timing's
    ``cycle_limit``.
    """

    chip: Chip = field()  # type: ignore[assignment]
    pes: int = field()
    params: Mapping[str, Any] = field(default_factory=dict)
    timing: Timing = field()  # type: ignore[assignment]
    traffic: Traffic | None = None  # type: ignore[assignment]

    def microseconds(self, cycles: int) -> float | None:
        """``None`` unless the timing is that of a device."""
        return round(cycles / self.chip.core_mhz, 4) if self.timing.profile == "device" else None


@dataclass(frozen=True, kw_only=True)
class Program:
    """A host's ``main`` with its defaults and limits: what ``@program`` makes of a function."""

    main: Callable[..., object]
    chip: str = "950"
    pes: int = 1
    pe_range: Range = field(default=Range(1, MAX_PES))
    needs: tuple[str, ...] = ()
    validate: Callable[[Settings], None] | None = None
    traffic: str | None = None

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

    def settings(self, **given: object) -> Settings:
        """Check the keywords, which are the fields of ``Options``. Raises ``UsageError``.

        It needs no hardware. ``timing`` may also be a ``Timing``, and the values of ``params`` are
        text or Python values.
        """
        timing = given.pop("timing") if isinstance(given.get("timing"), Timing) else None
        options = Options().changed(**given)
        chip = self._find_chip(self.chip if options.chip is None else options.chip)
        if not isinstance(timing, Timing):
            timing = load_timing(options.timing, chip)
        pes = self.pes if options.pes is None else options.pes
        for limits in (self.pe_range, Range(1, MAX_PES)):
            if pes not in limits:
                raise UsageError(f"the PE count must be {limits}, not {pes!r}")
        for delay in map(Delay.parse, options.late):
            if delay.pe >= pes:
                raise UsageError(f"--late {delay} names PE {delay.pe}; there are 0 to {pes - 1}")
        chip = self._find_chip(self.chip if options.chip is None else options.chip)
        chip = chip.with_rtl(options.rtl)
        if (udma := chip.config.udma) and udma.queues < pes:
            raise UsageError(f"{pes} PEs need udma.queues of at least {pes}, not {udma.queues}")
        found: dict[str, Any] = {
            "chip": chip,
            "pes": pes,
            "params": self._bind(options.params),
            "timing": with_assignments(timing, options.timing_values),
        }
        if (traffic := options.traffic or self.traffic) is not None:
            found["traffic"] = Traffic.parse(traffic, self.parameters)
            found["traffic"].size(found["params"], pes)  # It refuses a factor that is no integer.
        settings = Settings(**(vars(options) | found))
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


def program(
    *,
    chip: str = "950",
    pes: int = 1,
    pe_range: tuple[int, int] = (1, MAX_PES),
    needs: tuple[str, ...] | str = (),
    validate: Callable[[Settings], None] | None = None,
    traffic: str | None = None,
) -> Callable[[Callable[..., object]], Program]:
    """Mark the function that runs once on each PE's host. ``chip`` and ``pes`` are defaults.

    The rest refuses bad input before anything is built: ``pe_range`` is inclusive, ``needs`` names
    units (``"udma"``, ``"ccu"``), and ``validate`` raises ``UsageError`` for what is left. Limit a
    single parameter in its annotation, with ``Literal`` or ``Annotated[int, Range(low, high)]``.

    ``traffic``, such as ``"allgather:size"``, says what it moves, for ``sweep``'s bandwidths.
    """
    units = tuple(unit.lower() for unit in ((needs,) if isinstance(needs, str) else needs))
    known = find_chip("950").units
    for unit in units:
        if unit not in known:
            raise UsageError(f"needs names no unit {unit!r}; choose from {', '.join(known)}")

    def mark(main: Callable[..., object]) -> Program:
        require_plain(main, "a program")
        return Program(
            main=main,
            chip=chip,
            pes=pes,
            pe_range=Range(*pe_range),
            needs=units,
            validate=validate,
            traffic=traffic,
        )

    return mark
