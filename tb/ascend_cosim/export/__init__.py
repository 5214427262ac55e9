"""Writes a unit as stand-alone Verilog, with all that another design needs to use it."""

from collections.abc import Mapping
from pathlib import Path

from ascend_hdl.formats.registers import RegisterMap
from ascend_hdl.lib.axi_lite import AxiLite
from ascend_hdl.lib.pinned import Pinned
from ascend_hdl.lib.rules import only_rules

from ..sim import verilog
from ..support.errors import blaming_memory_limits
from ..support.folder import OutputFolder
from . import package
from .datasheet import datasheet
from .modules import module_files
from .software import c_header, register_json
from .units import UNITS

__all__ = ["UNITS", "export_unit"]

_REPLIES_KEPT, _REPLIES_KEPT_IF_SMALL = 256, 16


def export_unit(
    name: str,
    folder: Path,
    *,
    small: bool = False,
    assertions: bool = True,
    rtl: Mapping[str, object] | None = None,
) -> list[Path]:
    """Write the export into ``folder``. Returns the paths, but for those of inner modules."""
    module = f"ascend_{name}"
    UNITS[name].config(small, rtl)  # A field that is refused should make no folder.
    with OutputFolder(folder, for_runs=False) as out:
        out.prepare([f"{module}.md"])  # A refusal should not wait for the Verilog.
        with blaming_memory_limits(Exception), only_rules(None if assertions else ()):
            main, inner = _files(name, module, small, rtl)
        files = main | inner
        out.prepare(list(files), outdated=module)
        for file, text in files.items():
            (out.path / file).parent.mkdir(exist_ok=True)
            (out.path / file).write_text(text)
    return [out.path / file for file in main]


def _files(
    name: str, module: str, small: bool, rtl: Mapping[str, object] | None
) -> tuple[dict[str, str], dict[str, str]]:
    unit = UNITS[name]
    block = Pinned(unit.make(small, rtl))
    domains = verilog.domains_of(block)
    ports = {port.path if name == "chip" else port.name: port for port in unit.ports}
    registers = RegisterMap(ports)
    depth = _REPLIES_KEPT_IF_SMALL if small else _REPLIES_KEPT
    if ports:
        top = f"{module}_axil"
        outermost = AxiLite(block, registers, module=module, domains=domains, depth=depth)
        emitted = verilog.emit(outermost, top, ())
        software = {
            f"{module}.h": c_header(module, registers),
            f"{module}.json": register_json(registers),
        }
    else:
        top, outermost, software = module, block, {}
        emitted = verilog.emit(block, module, domains)
    inner = module_files(emitted, module)
    sheet = datasheet(module, block, unit.config(small, rtl), ports, registers, depth)
    sources = sorted(inner)
    core = package.fusesoc_core(module, top, sources)
    main = {f"{each}.v": inner.pop(f"{each}.v") for each in dict.fromkeys([module, top])}
    main |= {f"{module}.md": sheet, **software}
    main |= {f"{module}.vlt": package.waivers(module, sources), f"{module}.core": core}

    inputs = "".join(f"{pin.name}\n" for pin in verilog.pins(outermost) if pin.is_input)
    example = package.example(name, module, top, has_registers=bool(ports))
    inner |= {f"{module}_example/{file}": text for file, text in example.items()}
    inner[f"{module}_example/inputs.txt"] = inputs
    makefile = f"{module}_example/Makefile"
    return main | {makefile: inner.pop(makefile)}, inner
