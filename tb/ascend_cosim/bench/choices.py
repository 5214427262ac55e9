"""Applies pytest's ``--bench-`` options to a bench, and says how to repeat one."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ascend_hdl.config import ASCEND_950
from ascend_hdl.config.checks import UnitConfig
from ascend_hdl.config.fields import unit_configs, with_fields

from ..support.bench_choices import BenchChoices

__all__ = ["both_filters", "configured", "pytest_test", "replay_command", "wave_folder"]

_Config = TypeVar("_Config", bound=UnitConfig)


def configured(config: _Config) -> _Config:
    """A unit's parameters, with those of its fields that ``--bench-rtl`` sets."""
    unit = next(
        name for name, each in unit_configs(ASCEND_950).items() if type(each) is type(config)
    )
    fields = dict(text.partition("=")[::2] for text in BenchChoices.current().rtl)
    own = {name: value for name, value in fields.items() if name.lower().startswith(f"{unit}.")}
    given: dict[str, Any] = {unit: config}
    chosen: _Config = getattr(with_fields(replace(ASCEND_950, **given), own), unit)
    return chosen


def both_filters(first: str | None, second: str | None) -> str | None:
    return f"^(?=.*(?:{first}))(?=.*(?:{second}))" if first and second else first or second


def pytest_test() -> str:
    """The id of the running pytest test, if there is one."""
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" (")[0]


def wave_folder(test_module: str) -> Path:
    name = pytest_test().rpartition("/")[2].replace(".py::", "-") or test_module
    return Path("build", "blocks", re.sub(r"[^\w.-]+", "-", name).strip("-")).absolute()


def replay_command(choices: BenchChoices, failed: Sequence[str]) -> str:
    """Runs the first test that failed alone, with waves."""
    only = rf"\.{re.escape(failed[0])}$" if failed else choices.only
    words = replace(choices, only=only, waves=True).words()
    return shlex.join(["pytest", "-m", "", pytest_test(), *words])
