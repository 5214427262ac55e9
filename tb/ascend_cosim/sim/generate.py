"""A unit's Verilog, from the cache unless a source that it reads has changed."""

from collections.abc import Callable
from pathlib import Path

from ascend_hdl.lib.rules import only_rules

from ..support import cache
from . import verilog
from .beside import reference_name
from .compilers import digest
from .rewrite import module_names, renamed
from .sources import unit_fingerprint
from .units import Unit

__all__ = ["as_reference", "generated"]


def generated(
    unit: Unit,
    progress: Callable[[str], None],
    *,
    forceable: bool = False,
    lazy: bool = False,
    rules: bool = True,
) -> dict[str, str]:
    """Its files by name, without the hand-written ones."""

    def make(into: Path) -> None:
        progress(f"Generating the Verilog of the {unit.name}")
        with only_rules(None if rules else ()):
            files = verilog.emit(
                unit.block, unit.module, tuple(unit.domains), forceable=forceable, lazy=lazy
            )
        for file in files.keys() - verilog.hand_written().keys():
            (into / file).write_text(files[file])

    sources = unit_fingerprint(type(unit.block).__module__)
    folder = cache.entry(
        "verilog", digest([sources, unit.module, unit.parameters, forceable, lazy, rules]), make
    )
    return {path.name: path.read_text() for path in sorted(folder.glob("*.v"))}


def as_reference(unit: Unit, files: dict[str, str]) -> dict[str, str]:
    """The same modules under names of their own, so that they can be beside the unit's."""
    name = reference_name(unit)
    names = {module: f"{module}_of_{name}" for module in module_names(files)} | {unit.module: name}
    return {f"{name}.v": "".join(renamed(files, names).values())}
