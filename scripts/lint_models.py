"""Checks the rules of the models' layout that an import contract cannot state."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MODELS = Path(__file__).parents[1] / "pymodels" / "ascend_models"

RULES = {
    "only a front end uses frames, signals or pdb": (
        r"\b(_getframe|currentframe|inspect\.stack|FrameType|gr_frame|tb_frame)\b"
        r"|\b(walk|extract)_(tb|stack)\b|^\s*(import|from) (signal|pdb)\b",
        "frontends/",
    ),
    "only Choices decides at random": (
        r"^\s*(import|from) random\b",
        # The second only keeps the state of the user's generators, and draws nothing.
        ("engine/choices.py", "frontends/python/own_state.py"),
    ),
    "only a driver packs or unpacks a port": (r"\.codec\.|\bccu_ports\b", "drivers/"),
    "only run.py knows whether the checker is on": (r"\bsettings\.check\b", "run.py"),
}
"""Each rule's pattern, and the start of the paths in which it may match."""


def breaches(root: Path) -> Iterator[str]:
    for file in sorted(root.rglob("*.py")):
        name = file.relative_to(root).as_posix()
        for number, line in enumerate(file.read_text().splitlines(), 1):
            for rule, (pattern, allowed) in RULES.items():
                if re.search(pattern, line) and not name.startswith(allowed):
                    yield f"{file}:{number}: {rule}"


if __name__ == "__main__":
    sys.exit("\n".join(breaches(MODELS)) or None)
