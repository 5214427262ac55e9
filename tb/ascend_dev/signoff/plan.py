"""What is checked for one unit, from the ``signoff.py`` and ``testplan.toml`` beside its tests."""

import importlib
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from amaranth.lib import wiring
from pydantic import BaseModel, ConfigDict, Field

__all__ = [
    "Bench",
    "Exclusion",
    "Proof",
    "Requirement",
    "Signoff",
    "Testplan",
    "ToggleExclusion",
    "Unit",
    "find_units",
]

Factory = Callable[[], wiring.Component]


@dataclass(frozen=True)
class Bench:
    """Cocotb tests and the block that they run on, as for ``run_bench``."""

    block: Factory
    test_module: str
    test_filter: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    seeds: Sequence[int] = (1,)


@dataclass(frozen=True)
class Proof:
    """A harness with ``Assert``s and ``Cover``s in the ``sync`` domain. Its inputs are free."""

    name: str
    claim: str
    harness: Factory
    depth: int | None
    """Steps of the induction. With ``None``, PDR looks for an inductive invariant by itself."""
    cover_depth: int
    """Every ``Cover`` must be reached within this many steps."""
    scope: str
    """What is proved, beside the whole unit at full size: which stage, and on which parameters."""
    rules: Sequence[str] = ()
    """The RTL's own assertions that are proved together with those of the harness."""
    map_memories: bool = False
    """Give the solver RAMs as registers, which is quicker if they have few, wide rows."""


@dataclass(frozen=True, kw_only=True)
class Signoff:
    """The ``SIGNOFF`` of a ``signoff.py``."""

    sources: Sequence[str]
    """Which lines count, and which are mutated: prefixes of paths in ``ascend_hdl``."""
    not_sources: Sequence[str] = ()
    coverage: Sequence[Bench]
    mutation: Sequence[Bench]
    """Small and quick. They share the block of the first, and run until one fails."""
    mutants: int
    proofs: Sequence[Proof] = ()

    def owns(self, path: str) -> bool:
        return path.startswith(tuple(self.sources)) and not path.startswith(tuple(self.not_sources))


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Requirement(_Table):
    """One rule of a unit, with its source and the tests and bins that check it."""

    id: str
    basis: Literal["vendor-documented", "inferred", "our choice"]
    text: str
    tests: list[str] = Field(min_length=1)
    """Each is ``path::function``, from the unit's folder of tests, or ``formal::name``."""
    bins: list[str] = []


class Exclusion(_Table):
    """Line coverage leaves out the branches that come from this line of Amaranth."""

    file: str
    source: str
    reason: str = Field(min_length=10)


class ToggleExclusion(_Table):
    """Toggle coverage leaves out these bits, which cannot toggle."""

    file: str
    """The one whose module has them, or a pattern such as ``ccu/*``."""
    bits: str
    """A regular expression for the whole of a name, such as ``level\\[3\\]``."""
    reason: str = Field(min_length=10)


class Testplan(_Table):
    """The content of a unit's testplan.toml."""

    __test__ = False  # For pytest.

    title: str
    requirement: list[Requirement] = Field(min_length=1)
    exclusion: list[Exclusion] = []
    toggle_exclusion: list[ToggleExclusion] = []

    @property
    def bins(self) -> set[str]:
        return {name for requirement in self.requirement for name in requirement.bins}


@dataclass(frozen=True)
class Unit:
    """A folder of tests/blocks that has a testplan."""

    folder: Path
    """Relative to the checkout, which is the working folder."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def testplan(self) -> Testplan:
        return Testplan(**tomllib.loads((self.folder / "testplan.toml").read_text()))

    @property
    def signoff(self) -> Signoff:
        signoff: Signoff = importlib.import_module(
            ".".join([*self.folder.parts, "signoff"])
        ).SIGNOFF
        return signoff


def find_units() -> list[Unit]:
    return [Unit(path.parent) for path in sorted(Path("tests/blocks").glob("*/testplan.toml"))]
