"""How long slow things took the last time, which is the basis of estimates for the next."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ascend_models.base.errors import UsageError

from . import cache
from .files import write_whole

__all__ = ["WORTH_KEEPING", "in_words", "recall", "remember", "timing_steps"]

WORTH_KEEPING = 5.0
"""Seconds. Nobody needs an estimate for anything shorter."""


def remember(what: object, figures: object) -> None:
    """An estimate is a courtesy, so a cache that cannot be written is no error here."""
    with suppress(OSError, UsageError):
        _file(what).parent.mkdir(parents=True, exist_ok=True)
        write_whole(_file(what), json.dumps(figures))


def recall(what: object) -> Any:
    """``None`` if nothing is known."""
    try:
        return json.loads(_file(what).read_bytes())
    except (OSError, ValueError):
        return None


def in_words(seconds: float) -> str:
    """No more exact than an estimate can be."""
    if seconds < 90:
        return f"{max(round(seconds), 1) if seconds < 20 else 5 * round(seconds / 5)} s"
    return f"{round(seconds / 60)} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


@contextmanager
def timing_steps(progress: Callable[[str], None], *kind: object) -> Iterator[Callable[[str], None]]:
    """Gives a ``progress`` that adds what each step took in the last build of this kind."""
    step, began = "", 0.0

    def end_step() -> None:
        is_work = step and not step.startswith("Waiting")
        if is_work and (seconds := time.monotonic() - began) >= WORTH_KEEPING:
            remember((step, *kind), seconds)

    def begin_step(text: str) -> None:
        nonlocal step, began
        end_step()
        step, began, seconds = text, time.monotonic(), recall((text, *kind))
        progress(text if seconds is None else f"{text} (it last took {in_words(seconds)})")

    yield begin_step
    end_step()


def _file(what: object) -> Path:
    key = hashlib.sha256(repr(what).encode(errors="backslashreplace")).hexdigest()[:20]
    return cache.cache_dir() / "durations" / f"{key}.json"
