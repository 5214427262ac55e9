"""Watches a run for its timeline and its wave view, if they are wanted."""

from collections.abc import Callable

from ascend_models.events import Observer
from ascend_models.settings.programs import Settings
from ascend_models.timeline import Timeline

from ..results.result import Result
from ..sim.hardware import commanded_units
from ..sim.runtime import runtime
from .narrator import Narrator
from .outputs import Outputs
from .perfetto import write_trace

__all__ = ["Pictures"]

_Clock = Callable[[], int]


class Pictures:
    """Provides the observers that the wanted views need, and afterwards writes their files."""

    def __init__(self, outputs: Outputs, settings: Settings) -> None:
        self._outputs, self._settings = outputs, settings
        self.observers: list[Callable[[_Clock], Observer]] = []
        """For ``run_program``."""
        if outputs.trace:
            self.observers.append(self._start_timeline)
        if outputs.save_file:
            self.observers.append(self._start_narrator)

    def _start_timeline(self, now: _Clock) -> Observer:
        self._timeline = Timeline(now)
        return self._timeline

    def _start_narrator(self, now: _Clock) -> Observer:
        self._narrator = Narrator(self._settings.chip.config.ffts.blocks, now)
        return self._narrator

    def write(self, result: Result) -> None:
        outputs = self._outputs
        if outputs.trace:
            write_trace(outputs.trace, self._timeline, result.findings)
        if outputs.save_file:
            from ..sim.view import ViewSignal
            from .gtkwave import write_save_file

            signals = [ViewSignal(*fields) for fields in runtime().view]
            pes = outputs.wave_pes or range(result.pes)
            agents = self._narrator.shown.keys()
            write_save_file(outputs.save_file, result, pes, signals, agents, commanded_units())
