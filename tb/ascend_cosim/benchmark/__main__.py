"""``python -m ascend_cosim.benchmark [PART]...``"""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..errors import ToolchainError
from .parts import PARTS, Figures

_AT_LEAST = {
    "vs_conventional": 25,
    "vs_limit": 0.75,
    "put_64k_link_use": 0.95,
    "put_1m_link_use": 0.95,
    "broadcast_link_use": 0.9,
}
_AT_MOST = {
    "cycles_per_queued_put": 4,
    "doorbell_to_flit_less_memory": 24,
    "cycles_per_instruction_one_mission": 4,
    "cycles_per_instruction_all_missions": 1,
    "worst_checker_cost": 1.5,
    "help_seconds": 0.3,
    "slowest_workload_seconds": 3,
    "allgather_mb": 1000,
    "allgather_64_build_seconds": 600,
    "allgather_64_seconds": 60,
}


def _show(figures: Figures) -> None:
    for name, value in figures.items():
        goal = ""
        if name in _AT_LEAST:
            goal = f"at least {_AT_LEAST[name]}: {'met' if value >= _AT_LEAST[name] else 'MISSED'}"
        elif name in _AT_MOST:
            goal = f"at most {_AT_MOST[name]}: {'met' if value <= _AT_MOST[name] else 'MISSED'}"
        print(f"  {name:40} {value:10.5g}  {goal}".rstrip(), flush=True)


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
