# amaranth: UnusedElaboratable=no
"""Fits the user's Verilog in the place of a unit. Its pins are those that ``export`` writes."""

import json
import re
import subprocess
from collections.abc import Callable, Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from amaranth import ClockSignal, Const, Instance, Module, ResetSignal, Shape, Signal
from amaranth.lib import wiring

from ascend_hdl.lib.pinned import Pinned
from ascend_models.base.errors import CompileError, UsageError

from .. import toolchain
from ..support import cache
from . import verilog
from .assertions import reporting
from .changes import Replacement
from .compilers import digest
from .rewrite import module_names, renamed
from .units import Unit

__all__ = ["Interface", "fitted", "interface_of"]

_HEADERS = (".vh", ".svh")
_MOST_MISFITS = 8


class Interface(NamedTuple):
    """The top module of a replacement."""

    module: str
    pins: dict[str, tuple[str, int]]
    """The direction and the width of each."""
    signals: list[tuple[str, str, bool]]
    """Of the whole design: a module, a signal in it, and whether that is an array."""


def interface_of(name: str, replacement: Replacement, progress: Callable[[str], None]) -> Interface:
    """Verilator reads the files, whichever simulator will run them. Raises ``UsageError``."""
    modules = module_names(replacement.files)
    if f"ascend_{name}" in modules:
        top = f"ascend_{name}"
    elif len(modules) == 1:
        (top,) = modules
    else:
        raise UsageError(
            f"{replacement.path} has no module ascend_{name}, to take the place of {name}; "
            f"`ascend-cosim export {name}` writes one to start from"
        )
    tools = toolchain.provide("verilator", progress)

    def read(into: Path) -> None:
        files = _as_sources(
            name, {p: f'`line 1 "{p}" 0\n{t}' for p, t in replacement.files.items()}
        )
        for file, text in files.items():
            (into / file).write_text(text)
        command = ["verilator", "--json-only", "--json-only-output", "tree.json", "-Mdir", "."]
        command += ["-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing", "--top-module", top]
        command += [file for file in files if not file.endswith(_HEADERS)]
        done = subprocess.run(
            command, cwd=into, env=tools.environment(), capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise CompileError(re.sub(r"(?m)^ +\.\.\. See the manual.*\n", "", done.stderr).strip())
        tree = json.loads((into / "tree.json").read_text())
        for path in into.iterdir():
            path.unlink()
        (into / "pins.json").write_text(json.dumps([_pins_in(tree, top), _signals_in(tree)]))

    key = digest([replacement.files, top, tools.version, Path(__file__).read_bytes()])
    pins, signals = json.loads((cache.entry("pins", key, read) / "pins.json").read_text())
    return Interface(
        top, {pin: (direction, bits) for pin, (direction, bits) in pins.items()}, signals
    )


def _types_in(tree: Any) -> dict[str, Any]:
    return {each["addr"]: each for table in tree["miscsp"] for each in table.get("typesp", ())}


def _signals_in(tree: Any) -> list[tuple[str, str, bool]]:
    types = _types_in(tree)
    signals = {
        (module["origName"], each["name"], types[each["dtypep"]]["type"] == "UNPACKARRAYDTYPE")
        for module in tree["modulesp"]
        for each in module.get("stmtsp", ())
        if each["type"] == "VAR"
        and each["varType"] in ("PORT", "VAR", "WIRE")
        and each["name"].isidentifier()
    }
    return sorted(signals)


def _pins_in(tree: Any, top: str) -> dict[str, tuple[str, int]]:
    types = _types_in(tree)

    def width(address: str) -> int:
        kind = types[address]
        if "membersp" in kind:
            combine = max if kind["type"] == "UNIONDTYPE" else sum
            return int(combine(width(member["dtypep"]) for member in kind["membersp"]))
        bounds = re.findall(r"-?\d+", kind.get("range") or kind.get("declRange") or "0:0")
        count = abs(int(bounds[0]) - int(bounds[1])) + 1
        inner = kind.get("refDTypep", "UNLINKED")
        return count * (1 if inner == "UNLINKED" else width(inner))

    module = next(each for each in tree["modulesp"] if each["name"] == top)
    return {
        each["name"]: (each["direction"].lower(), width(each["dtypep"]))
        for each in module["stmtsp"]
        if each["type"] == "VAR" and each.get("direction", "NONE") != "NONE"
    }


def fitted(
    unit: Unit, replacement: Replacement, interface: Interface, taken: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Our adapter, which has the unit's own pins, and the user's sources. Raises ``UsageError``.

    A module of theirs whose name is ``taken`` gets another.
    """
    pinned = Pinned(unit.block)
    wanted = {
        wire.name: ("input" if wire.is_input else "output", Shape.cast(wire.shape).width)
        for wire in pinned.wires
    }
    for domain in unit.domains:
        wanted |= dict.fromkeys(
            (verilog.clock_name(domain), verilog.reset_name(domain)), ("input", 1)
        )
    if misfits := _misfits(wanted, interface.pins):
        more = f"; and {len(misfits) - _MOST_MISFITS} more" * (len(misfits) > _MOST_MISFITS)
        raise UsageError(
            f"{interface.module} in {replacement.path} does not fit as {unit.name}: "
            f"{'; '.join(misfits[:_MOST_MISFITS])}{more}"
        )
    clashes = module_names(replacement.files) & {*taken, unit.module}
    names = {name: f"{name}_of_{unit.name}" for name in clashes}
    adapter = _Adapter(pinned, names.get(interface.module, interface.module))
    ours = verilog.emit(adapter, unit.module, tuple(unit.domains))[f"{unit.module}.v"]
    files = reporting(renamed(replacement.files, names))
    files = {path: f'`line 1 "{path}" 0\n{text}' for path, text in files.items()}
    return {f"{unit.module}.v": ours}, _as_sources(unit.name, files)


def _misfits(wanted: dict[str, tuple[str, int]], found: dict[str, tuple[str, int]]) -> list[str]:
    """An output that we have no use for does no harm."""

    def told(pin: tuple[str, int]) -> str:
        return f"an {pin[0]} of {pin[1]} bit{'s' * (pin[1] > 1)}"

    misfits, spare = [], [name for name in found if name not in wanted]
    for name, pin in wanted.items():
        if name not in found:
            near = "".join(f" (it has {each})" for each in get_close_matches(name, spare, 1))
            misfits.append(f"it lacks the port {name}, {told(pin)}{near}")
        elif found[name] != pin:
            misfits.append(f"its port {name} is {told(found[name])}, and must be {told(pin)}")
    return misfits + [f"nothing drives its port {n}" for n in spare if found[n][0] != "output"]


def _as_sources(unit: str, files: dict[str, str]) -> dict[str, str]:
    """Headers keep their names. No directive of a source may reach the file that follows it."""
    sources = {}
    for number, (path, text) in enumerate(files.items()):
        if path.endswith(_HEADERS):
            sources[Path(path).name] = text
        else:
            sources[f"{unit}_replacement_{number}.sv"] = f"{text}\n`resetall\n"
    return sources


class _Adapter(wiring.Component):  # type: ignore[misc]
    """The block's ports, with an instance of the user's module behind them."""

    def __init__(self, pinned: Pinned, module: str) -> None:
        self._pinned, self._module = pinned, module
        super().__init__(pinned.block.signature)
        for name in self.signature.members:
            setattr(self, name, getattr(pinned.block, name))

    def elaborate(self, platform: Any) -> Module:
        m, ports = Module(), []
        for wire in self._pinned.wires:
            pin = Signal(Shape.cast(wire.shape).width, name=f"pin_{wire.name}")
            ports.append(("i" if wire.is_input else "o", wire.name, pin))
            if wire.is_input and wire.inner is not None:
                m.d.comb += pin.eq(wire.inner)
            elif not (wire.inner is None or isinstance(wire.inner, Const)):
                m.d.comb += wire.inner.eq(pin)
        for domain in verilog.domains_of(self):
            ports.append(("i", verilog.clock_name(domain), ClockSignal(domain)))
            ports.append(("i", verilog.reset_name(domain), ResetSignal(domain)))
        m.submodules.replacement = Instance(self._module, *ports)
        return m
