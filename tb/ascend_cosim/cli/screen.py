"""The terminal of the command line: one live line of progress, and styled text."""

import sys
import time
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Self

from ..runs.terminal import Terminal

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.progress import Progress

__all__ = ["Screen"]

_FIRST_PAUSE, _LONGEST_PAUSE = 10.0, 60.0
"""Seconds between the reports in a log. Each pause is twice as long as the one before."""


class Screen(Terminal):
    """Progress goes to stderr: a spinner on a terminal, and otherwise a line for each step."""

    def __init__(self) -> None:
        super().__init__()
        self._spinner: Progress | None = None
        self.is_live = sys.stderr.isatty()
        self._began = self._last_report = time.monotonic()
        self._pause = _FIRST_PAUSE

    @cached_property
    def _out(self) -> "Console":
        from rich.console import Console

        return Console(soft_wrap=True, markup=False, emoji=False, highlight=False)

    def show(self, *items: "RenderableType") -> None:
        self.clear()
        for item in items:
            self._out.print(item)

    def status(self, text: str) -> None:
        """Replace the live line's text. Without a terminal, nothing is shown."""
        if not self.is_live:
            return
        if self._spinner is None:
            from rich.console import Console
            from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

            self._spinner = Progress(
                SpinnerColumn(),
                TextColumn("{task.description}", markup=False),
                TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._spinner.add_task(text, total=None)
            self._spinner.tasks[0].start_time = self._began  # Output may have interrupted it.
            self._spinner.start()
        self._spinner.update(self._spinner.task_ids[0], description=text)

    def clear(self) -> None:
        if self._spinner is not None:
            self._spinner.stop()
            self._spinner = None

    def progress(self, text: str) -> None:
        if self.is_live:
            self.status(text)
        else:
            super().progress(text)

    def simulating(self, name: str) -> None:
        for name in ("rich.console", "..results.summary"):  # The report will need them.
            import_module(name, __package__)
        self.clear()
        self._began = self._last_report = time.monotonic()
        self.status(f"Simulating {name}")

    def report(self, text: str) -> None:
        if self.is_live:
            self.status(text)
        elif (now := time.monotonic()) >= self._last_report + self._pause:
            self._last_report, self._pause = now, min(2 * self._pause, _LONGEST_PAUSE)
            super().progress(text)

    def hand_over(self) -> None:
        self.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()
