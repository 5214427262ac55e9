"""Fits timing keys to measured times, by running the measured programs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascend_models.base.errors import UsageError
from ascend_models.settings.profiles import profile_values
from ascend_models.settings.timing import TIMING_KEYS, Timing
from ascend_models.settings.timing_file import limits_of

from .batch import Attempt, Spread
from .measurements import Measurement

__all__ = ["USUAL_KEYS", "Calibration", "check_keys"]

USUAL_KEYS = (
    *("link_latency", "link_rate", "switch_rate", "memory_rate", "ffts_latency", "launch"),
    *("copy_in_latency", "copy_in_bytes", "copy_out_latency", "copy_out_bytes"),
)
_UNFIT = ("rtl_steps", "pipe_depth", "memory_line", "skew", "cycle_limit")

_PROBE = 0.8
"""The factor by which a key is changed to see its effect."""
_LEAST_EFFECT = 0.02
"""A key is left alone if doubling it would change no time by about this share."""
_DAMPING = 1e-3
"""Of several fits that are equally good, this picks the one that changes the keys least."""
_LONGEST_STEP = np.log(4)
_STEP_SIZES = (1, 0.5, 0.25)
_MOST_ROUNDS = 8
_GOOD_ENOUGH = 0.005


def check_keys(keys: Sequence[str]) -> None:
    able = [key for key in TIMING_KEYS if key not in _UNFIT]
    for key in (key for key in keys if key not in able):
        raise UsageError(f"cannot fit {key!r}; choose from {', '.join(able)}")


class Calibration:
    """Gauss-Newton steps on the logarithms of keys and times, so that each error is a ratio."""

    def __init__(
        self, measurements: Sequence[Measurement], spread: Spread, progress: Callable[[str], None]
    ) -> None:
        self._measurements = measurements
        self._fitted = [each for each in measurements if not each.is_held_out]
        self._spread, self._progress = spread, progress
        self._start = self.timing = measurements[0].request.timing
        self.keys: list[str] = []
        """Those that were asked for, and that the measurements depend on."""
        self._known: dict[tuple[int, Timing], float] = {}

    def fit(self, keys: Sequence[str]) -> None:
        self.keys = list(dict.fromkeys(keys))
        for number in range(1, _MOST_ROUNDS + 1):
            errors = self._errors([self.timing])[0]
            self._progress(f"Round {number}: the worst error is {np.expm1(abs(errors).max()):.1%}")
            slopes = self._slopes(errors)
            if number == 1:
                matters = abs(slopes).max(axis=0) >= _LEAST_EFFECT
                self.keys = [key for key, kept in zip(self.keys, matters, strict=True) if kept]
                slopes = slopes[:, matters]
            if not self.keys or not self._improve(errors, slopes):
                return

    def _changed(self, values: dict[str, Any]) -> Timing:
        return replace(self.timing, **values)

    def _slopes(self, errors: NDArray[np.float64]) -> NDArray[np.float64]:
        """By measurement and key."""
        probes, steps = [], []
        for key in self.keys:
            value = getattr(self.timing, key)
            other = int(value * _PROBE)
            other = other if other >= max(limits_of(key)[0], 1) else max(value, 1) * 2
            probes.append(self._changed({key: other}))
            steps.append(np.log(other / max(value, 1)))
        return np.asarray((self._errors(probes) - errors).T / steps)

    def _improve(self, errors: NDArray[np.float64], slopes: NDArray[np.float64]) -> bool:
        """Whether it found better values, which may still be improved."""
        normal = slopes.T @ slopes + _DAMPING * np.eye(len(self.keys))
        step = np.linalg.solve(normal, -slopes.T @ errors)
        step /= max(abs(step).max() / _LONGEST_STEP, 1)
        for size in _STEP_SIZES:
            values = {
                key: int(
                    np.clip(round(max(getattr(self.timing, key), 1) * factor), *limits_of(key))
                )
                for key, factor in zip(self.keys, np.exp(size * step), strict=True)
            }
            tried = self._changed(values)
            left = self._errors([tried])[0]
            if (gain := np.linalg.norm(errors) - np.linalg.norm(left)) > 0:
                self.timing = tried
                return bool(min(gain, abs(left).max()) > _GOOD_ENOUGH)
        return False

    def _errors(self, timings: Sequence[Timing]) -> NDArray[np.float64]:
        """By timing and fitted measurement: the logarithm of modelled over measured."""
        modelled = self._times(timings, self._fitted)
        return np.asarray(np.log(np.divide(modelled, [each.us for each in self._fitted])))

    def _times(
        self, timings: Sequence[Timing], measurements: Sequence[Measurement]
    ) -> list[list[float]]:
        runs = {
            (id(each), timing): (each, replace(each.request, timing=timing))
            for timing in timings
            for each in measurements
            if (id(each), timing) not in self._known
        }
        attempts: dict[int, Attempt] = {}
        requests = [request for _, request in runs.values()]
        self._spread(requests, lambda attempt: attempts.update({id(attempt.request): attempt}))
        for key, (measurement, request) in runs.items():
            self._known[key] = _time_of(measurement, attempts[id(request)])
        return [[self._known[id(each), timing] for each in measurements] for timing in timings]

    def table_lines(self) -> list[str]:
        before, after = self._times([self._start, self.timing], self._measurements)
        rows = list(zip(self._measurements, before, after, strict=True))
        lines = [f"{'Measured':>10} {'Modelled':>10} {'Ratio':>6} {'Before':>7}"]
        for title, is_held_out in (("Fitted, in us:", False), ("Held out, in us:", True)):
            own = [
                f"{each.us:10.2f} {new:10.2f} "
                f"{new / each.us:6.2f} {old / each.us:7.2f}  {each.name}"
                for each, old, new in rows
                if each.is_held_out == is_held_out
            ]
            lines += [title, *own] if own else []
        lines += [
            f"{key}: {getattr(self._start, key)} -> {getattr(self.timing, key)}"
            for key in self.keys
        ]
        if len(self.keys) > len(self._fitted):
            lines.append(
                "There are more keys than measurements, so other values would fit as well. "
                "Measure more, or name fewer keys with --fit."
            )
        return lines

    def file_text(self) -> str:
        """A timing file that sets every key, and says what each value rests on."""
        chip = self._measurements[0].request.chip
        profile = profile_values("device", chip)
        lines = [
            f"# Fitted by ascend-cosim calibrate, for --chip {chip.name}.",
            'profile = "device"',
        ]
        for key in TIMING_KEYS:
            value = getattr(self.timing, key)
            kept = profile[key].basis if value == profile[key].number else "chosen"
            lines.append(f"{key} = {value}  # {'measured: your fit' if key in self.keys else kept}")
        return "\n".join(lines) + "\n"


def _time_of(measurement: Measurement, attempt: Attempt) -> float:
    result = attempt.result
    if result is None or not result.passed:
        cause = (
            result.errors[0].message.splitlines()[0] if result and result.errors else attempt.crash
        )
        raise UsageError(f"{measurement.name} fails, so its time means nothing: {cause}")
    if not result.device_us:
        raise UsageError(f"{measurement.name} gives its streams no work, so it has no device_us")
    return result.device_us
