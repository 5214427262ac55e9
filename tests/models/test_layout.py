"""The lint of the models' layout can fail."""

import pytest

from scripts.lint_models import breaches


@pytest.mark.parametrize(
    ("line", "home"),
    [
        ("frame = sys._getframe(1)", "frontends/python/source.py"),
        ("import signal", "frontends/python/watchdog.py"),
        ("from random import Random", "engine/choices.py"),
        ("bits = SETUP.codec.pack()", "drivers/udma/driver.py"),
        ("if world.settings.check:", "run.py"),
    ],
)
def test_a_line_is_refused_outside_its_home(tmp_path, line, home):
    for name in (home, "aicore/core.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{line}\n")
    (breach,) = breaches(tmp_path)
    assert breach.startswith(f"{tmp_path}/aicore/core.py:1: only ")
