"""How far ``--timing device`` is from the published figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from ascend_cosim import Session
from ascend_cosim.support.errors import ToolchainError

from .published import FIGURES, Figure, Use

__all__ = ["measure_calibration", "modelled_us"]


def modelled_us(session: Session, figure: Figure) -> float:
    def run(**rounds: int) -> float:
        """The probes move bytes that nobody has written, so the checker is off."""
        options = {"chip": figure.chip, "pes": figure.pes, "params": {**figure.params, **rounds}}
        result = session.run(figure.probe, timing="device", check=False, **options)  # type: ignore[arg-type]
        if not (result.passed and result.device_us):
            raise ToolchainError(f"the probe of {figure.what!r} failed:\n{result.summary()}")
        return result.device_us

    if not figure.rounds:
        return run()
    more = run(rounds=2 * figure.rounds) - run(rounds=figure.rounds)
    return more / figure.rounds * figure.scale


def _table(rows: Sequence[tuple[Figure, float]]) -> str:
    lines = [
        "| Figure | Chip | Source | Published, us | Modelled, us | Ratio |",
        "|---|---|---|--:|--:|--:|",
    ]
    lines += [
        f"| {each.what} | {each.chip} | {each.source} | "
        f"{each.us:.4g} | {us:.4g} | {us / each.us:.2f} |"
        for each, us in rows
    ]
    return "\n".join(lines)


def measure_calibration(out: Path) -> dict[str, float]:
    """Writes calibration.md, and returns the worst error of each of its tables."""
    with Session() as session:
        rows = [(figure, modelled_us(session, figure)) for figure in FIGURES]
    sections, errors = [], {}
    for use in get_args(Use):
        own = [(figure, us) for figure, us in rows if figure.use == use]
        sections.append(f"### {use.capitalize()}\n\n{_table(own)}\n")
        name = f"worst_{use.replace(' ', '_')}_error"
        errors[name] = max(abs(us / figure.us - 1) for figure, us in own)
    (out / "calibration.md").write_text("\n".join(sections))
    print(*sections, f"Table: {out / 'calibration.md'}", sep="\n")
    return errors
