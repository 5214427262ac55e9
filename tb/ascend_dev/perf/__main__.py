"""``python -m ascend_dev.perf [PART]...``"""

import json
from pathlib import Path
from typing import Annotated

import typer

from ascend_cosim.support.errors import ToolchainError

from .goals import goal_of
from .parts import PARTS, Figures


def _show(figures: Figures) -> None:
    for name, value in figures.items():
        goal = goal_of(name, value)
        verdict = f"  {goal[0]}: {'met' if goal[1] else 'MISSED'}" if goal else ""
        print(f"  {name:40} {value:10.5g}{verdict}", flush=True)


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    out: Annotated[Path, typer.Option(help="Where bench.json and the logs go.")] = Path("build"),
) -> None:
    """Measure the simulation's speed and the hardware's rates. Use an otherwise idle machine."""
    if unknown := [name for name in parts or () if name not in PARTS]:
        raise typer.BadParameter(f"no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    figures: Figures = {}
    for name in (name for name in PARTS if not parts or name in parts):
        print(name, flush=True)
        folder = (out / "bench" / name).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            found = PARTS[name](folder)
        except ToolchainError as error:
            typer.echo(f"error: {error}", err=True)
            raise typer.Exit(3) from error
        if "conventional_seconds" in found and "product_seconds" in figures:
            found["vs_conventional"] = found["conventional_seconds"] / figures["product_seconds"]
        _show(found)
        figures |= found
        (out / "bench.json").write_text(json.dumps(figures, indent=1) + "\n")
    print(f"Figures: {out / 'bench.json'}")


if __name__ == "__main__":
    typer.run(main)
