"""Writes a unit as stand-alone SystemVerilog, with its documentation."""

from pathlib import Path

from ascend_hdl.lib.pinned import Pinned

from ..sim import verilog
from ..support.errors import blaming_memory_limits
from ..support.folder import OutputFolder
from .datasheet import datasheet
from .units import UNITS

__all__ = ["UNITS", "export_unit"]


def export_unit(name: str, folder: Path, *, small: bool = False) -> list[Path]:
    """Write ``ascend_<name>.sv`` and ``.md`` into ``folder``, and return their paths."""
    unit, module = UNITS[name], f"ascend_{name}"
    with OutputFolder(folder, for_runs=False) as out:
        source, sheet = out.path / f"{module}.sv", out.path / f"{module}.md"
        out.prepare([source.name, sheet.name])
        block = Pinned(unit.make(small))
        with blaming_memory_limits(Exception):
            files = verilog.emit(block, module, verilog.domains_of(block))
        generated = "\n".join(
            text for file, text in files.items() if file not in verilog.hand_written()
        )
        source.write_text("\n".join([generated, *verilog.instanced_in(generated).values()]))
        sheet.write_text(datasheet(module, block, unit.config(small), unit.ports))
    return [source, sheet]
