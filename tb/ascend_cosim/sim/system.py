"""Gathers the sources of a whole system, and compiles those that the cache lacks."""

import json
import pickle
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ascend_hdl.config import Topology
from ascend_models.base.errors import UsageError

from ..support import cache
from ..toolchain import Toolchain
from . import verilog, wrapper
from .assertions import reporting
from .beside import beside
from .changes import Changes
from .channels import SLOTS, banks_of
from .compilers import Design, compile_design, digest
from .generate import as_reference, generated
from .header import HEADER, system_header
from .islands import Clocks, Place
from .joins import Joins
from .replacement import fitted, interface_of
from .rewrite import module_names, power_up_dirty, prune
from .runtime import COMPARED_STREAMS, MANIFEST, OWN_EVENTS
from .streams import streams_of
from .tracing import TRACE_FLAGS, for_tracing
from .units import Island, Unit, pe_island, plane_island
from .view import ViewSignal, notes_view, unit_view
from .visibility import made_visible

__all__ = ["SystemMaker"]

_NATIVE = Path(__file__).with_name("native")
_RUNTIME = ("runtime.h", *sorted(p.name for p in _NATIVE.glob("*.c") if p.name != "vpi.c"))
_MODELS = "models.txt"
_NOTES = "cores"
_SMALL_UNIT_CHARACTERS = 200_000
_AS_ONE_FILE = ("--output-split", "0", "--output-groups", "0")
"""In several files, a small unit spends two thirds of its compiling on Verilator's headers."""
_IN_OUR_ORDER = ("-fno-split", "-fno-reorder")
"""Or Verilator would take a lazy process apart, and test each stage's condition many times."""


@dataclass
class _Part:
    """A unit, with its sources and what the island's wrapper holds for it."""

    unit: Unit
    generated: dict[str, str]
    users: dict[str, str]
    reference: dict[str, str]
    beside: list[str]
    view: list[str]

    @property
    def hand_written(self) -> dict[str, str]:
        texts = (*self.generated.values(), *self.reference.values())
        return verilog.instanced_in("".join(texts))


@dataclass(kw_only=True)
class SystemMaker:
    """Makes one build. ``visible`` is for cocotb tests that reach into the RTL."""

    topology: Topology
    sim: str
    traced: bool
    visible: bool
    changes: Changes
    tools: Toolchain
    log: Path
    progress: Callable[[str], None]

    def __post_init__(self) -> None:
        self._signals: list[ViewSignal] = []
        self._compared: list[tuple[str, str, Any]] = []
        self._interfaces = {
            name: interface_of(name, each, self.progress)
            for name, each in self.changes.replaced.items()
        }
        if switch := self._interfaces.get("switch"):
            ports = sum(bool(re.fullmatch(r"rx_\d+_valid", pin)) for pin in switch.pins)
            if 0 < ports < self.topology.pes:
                raise UsageError(f"{switch.module} has {ports} ports; this run needs more")
            self.topology = replace(self.topology, pes=ports or self.topology.pes)

    def make(self, into: Path) -> None:
        topology = self.topology
        notes = notes_view(topology, self._signals) if self.traced else []
        parts = self._parts((*self._node.units, *self._plane.units))
        manifest = {
            "pes": topology.pes,
            "dies": topology.dies,
            "bank_domains": [*banks_of(topology).values()],
            "channels": self._channels,
            "link_credits": topology.chip.transport.link_credits,
            "view": self._signals,
            "units": {unit.label: self._place(unit) for unit in self._node.units},
            "visible": self.visible,
        }
        (into / MANIFEST).write_text(json.dumps(manifest))
        if self._compared:
            (into / COMPARED_STREAMS).write_bytes(pickle.dumps(self._compared))
        runtime = _native(*_RUNTIME) | {HEADER: system_header(topology)}
        make = self._for_icarus if self.sim == "icarus" else self._for_verilator
        make(parts[:-1], parts[-1], notes, runtime, into)

    @cached_property
    def _node(self) -> Island:
        return pe_island(self.topology)

    @cached_property
    def _plane(self) -> Island:
        return plane_island(self.topology)

    @cached_property
    def _channels(self) -> list[Any]:
        return wrapper.channels_of(self.topology, self._node)

    @property
    def _is_lazy(self) -> bool:
        """Icarus evaluates only what changes anyway, and waves and tests need the signals."""
        return self.sim == "verilator" and not (self.traced or self.visible)

    def _place(self, unit: Unit) -> Place:
        """Verilator compiles names into a library, so only the prefix can tell two dies apart."""
        if self.sim == "verilator" and unit.die:
            return Place(f"die{unit.die}.node", unit.module)
        return Place("node", unit.instance)

    def _parts(self, instances: tuple[Unit, ...]) -> list[_Part]:
        replaced, adapters, users = self.changes.replaced, {}, {}
        units = [unit for unit in instances if not unit.die]
        # Icarus has one space of names. Replicas are among ours, whichever unit holds them.
        taken = module_names(verilog.hand_written()) | {unit.module for unit in units}
        for unit in units:  # A port that does not fit is named before the slow work starts.
            if unit.name in replaced:
                fitted(unit, replaced[unit.name], self._interfaces[unit.name], taken)
        own = {
            unit.name: generated(unit, self.progress, forceable=self.visible, lazy=self._is_lazy)
            for unit in units
            if unit.name not in replaced
        }
        taken |= {name for files in own.values() for name in module_names(files)}
        for unit in units:
            if unit.name in replaced:
                adapters[unit.name], users[unit.name] = fitted(
                    unit, replaced[unit.name], self._interfaces[unit.name], taken
                )
                taken |= module_names(users[unit.name])
        parts = []
        for unit in instances:
            files, view = (own | adapters)[unit.name], []
            if self.traced and unit in self._node.units:
                names = unit.module, unit.label
                view = unit_view(self.topology, names, self._place(unit), files, self._signals)
            reference, lines = self._reference(unit)
            parts.append(_Part(unit, files, users.get(unit.name, {}), reference, lines, view))
        return parts

    def _reference(self, unit: Unit) -> tuple[dict[str, str], list[str]]:
        if unit.name not in self.changes.compared:
            return {}, []
        files = self.changes.compared[unit.name] or generated(unit, self.progress, rules=False)
        first_channel = len(banks_of(self.topology)) * SLOTS + OWN_EVENTS + 2 * len(self._compared)
        self._compared += [(unit.label, each.name, each.shape) for each in streams_of(unit.block)]
        return as_reference(unit, files), beside(unit, first_channel)

    def _wrapper(self, parts: list[_Part], notes: list[str], joins: Joins | None) -> str:
        units = [part.unit for part in parts]
        extras = wrapper.Extras(
            beside={part.unit.label: part.beside for part in parts if part.beside},
            view=[*notes, *(line for part in parts for line in part.view)],
            joins=joins,
        )
        if units == list(self._plane.units):
            return wrapper.plane_module(self.topology, self._plane, self._channels, extras)
        return wrapper.node_module(self.topology, self._node, units, self._channels, extras)

    def _sources(self, part: _Part) -> dict[str, str]:
        ours = {name: power_up_dirty(text) for name, text in part.generated.items()}
        if self.visible or (self.sim == "icarus" and not self.traced):
            ours = {name: prune(text, keep_signals=self.visible) for name, text in ours.items()}
        if self.sim == "verilator" and self.traced:
            ours = for_tracing(ours, keep_signals=self.visible)
        if self.sim == "verilator" and self.visible:
            interface = self._interfaces.get(part.unit.name)
            ours = made_visible(ours, interface.signals if interface else ())
        reference = {name: prune(text) for name, text in part.reference.items()}
        follower = _native("follower.sv") if reference else {}
        return (
            reporting(ours | part.hand_written)
            | reference
            | follower
            | part.users
            | _native("calls.svh")
        )

    def _for_icarus(
        self, node: list[_Part], plane: _Part, notes: list[str], runtime: dict[str, str], into: Path
    ) -> None:
        self.progress(f"Compiling the {self.topology.chip.name} for Icarus")
        files = runtime | _native("vpi.c", "icarus_clocks.sv")
        for part in (*node, plane):
            if not part.unit.die:
                files |= self._sources(part)
        files["node.sv"] = self._wrapper(node, notes, None)
        files["plane.sv"] = self._wrapper([plane], [], None)
        files["system.sv"] = wrapper.icarus_system(self.topology, visible=self.visible)
        compile_design(Design("system", files), self.sim, self.tools, into, self.log)

    def _for_verilator(
        self, node: list[_Part], plane: _Part, notes: list[str], runtime: dict[str, str], into: Path
    ) -> None:
        waves = TRACE_FLAGS if self.traced else ()
        top = runtime | _native("verilator_islands.cpp", "crew.h")
        design = Design("system", top, ("--timing", "--no-sched-zero-delay", *waves), "-O2")
        if self.visible:
            top |= _native("verilator_visible_system.sv", "Vtop.h")
            design = replace(design, prefix="Vsystem")
        else:
            top |= _native("verilator_system.sv")
        self._compile("the testbench", design, into / design.product)

        joins, word = Joins(self._node.units), Clocks.of(self.topology)
        models = []
        for part in (*node, plane):
            name, die, kind = part.unit.name, part.unit.die, "plane" if part is plane else "node"
            if not die:
                self._compile_unit(kind, part, joins, into / f"{name}.so")
            domains = part.unit.domains.values()
            bits = [0] if part is plane else map(self.topology.pe_domains.index, domains)
            clocks = sum(1 << bit for bit in (*bits, word.control))
            models.append(f"{kind} {part.unit.label} {name} {clocks} {die} {die * len(domains)}")
        if notes:
            design = self._library("node", self._wrapper([], notes, joins), {}, waves)
            self._compile("the notes", design, into / f"{_NOTES}.so")
            models.append(f"node {_NOTES} {_NOTES} {1 << word.control} 0 0")
        models += [" ".join(map(str, ("copy", *copy))) for copy in joins.copies]
        (into / _MODELS).write_text("\n".join(models) + "\n")

    def _compile_unit(self, kind: str, part: _Part, joins: Joins, product: Path) -> None:
        title = f"a switch of {self.topology.switch_ports} ports" if kind == "plane" else ""
        flags = (*TRACE_FLAGS * self.traced, *("-Wno-fatal", "--no-timing") * bool(part.users))
        flags += _IN_OUR_ORDER * self._is_lazy
        sources = self._sources(part)
        is_small = kind == "node" and sum(map(len, sources.values())) < _SMALL_UNIT_CHARACTERS
        if is_small and self._is_lazy:
            flags += _AS_ONE_FILE
        design = self._library(kind, self._wrapper([part], [], joins), sources, flags)
        self._compile(title or f"the {part.unit.name}", design, product)

    def _library(
        self, top: str, wrapper_text: str, files: dict[str, str], flags: tuple[str, ...]
    ) -> Design:
        files = files | {f"{top}.sv": wrapper_text} | _native("calls.svh", "verilator_island.cpp")
        design = Design(top, files, flags, is_library=True, prefix="Visland")
        if self.visible:  # Every signal has logic to force it, which takes minutes to optimise.
            return replace(design, verilator_flags=(*flags, "--vpi"), optimise="-O0")
        return replace(design, optimise="-O2") if self._is_lazy else design

    def _compile(self, title: str, design: Design, product: Path) -> None:
        def make(folder: Path) -> None:
            self.progress(f"Compiling {title} with Verilator")
            compile_design(design, self.sim, self.tools, folder, self.log)

        compilers = Path(__file__).with_name("compilers.py").read_bytes()
        key = digest([design, compilers, self.tools.version, self.tools.prefix, version("cocotb")])
        shutil.copy(cache.entry("verilated", key, make) / design.product, product)


def _native(*names: str) -> dict[str, str]:
    return {name: (_NATIVE / name).read_text() for name in names}
