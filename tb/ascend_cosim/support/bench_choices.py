"""What pytest's ``--bench-`` options ask of every block bench, over what each test asks itself."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

__all__ = ["BenchChoices", "benches_run"]

_VARIABLE = "ASCEND_COSIM_BENCH_CHOICES"

benches_run: list[Path | None] = []
"""For each bench in which a test has run in this process: its waves, if it has any."""


@dataclass(frozen=True)
class BenchChoices:
    """They travel in the environment, since the tests inside a simulator need them too."""

    sim: str | None = None
    seed: int | None = None
    only: str | None = None
    waves: bool = False
    rtl: list[str] = field(default_factory=list)

    @classmethod
    def current(cls) -> "BenchChoices":
        return cls(**json.loads(os.environ.get(_VARIABLE, "{}")))

    def make_current(self) -> None:
        os.environ[_VARIABLE] = json.dumps(asdict(self))

    def words(self) -> list[str]:
        """The options that make these choices."""
        given = {"sim": self.sim, "seed": self.seed, "only": self.only}
        words = [f"--bench-{name}={value}" for name, value in given.items() if value is not None]
        return words + [f"--bench-rtl={each}" for each in self.rtl] + ["--bench-waves"] * self.waves
