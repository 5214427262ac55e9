"""The ``view`` scope of a PE's waves: its ports field by field, and names in place of codes.

Text is a vector of ASCII characters, so it needs no filter file and shows in any viewer.
"""

import re
from collections.abc import Iterator
from enum import EnumMeta
from typing import Any, NamedTuple

from amaranth.lib import data

from ascend_hdl.config import Topology
from ascend_hdl.formats.chip import ports_of
from ascend_hdl.formats.port import Port
from ascend_hdl.formats.udma_rings import CqeStatus, Opcode

from .islands import Clocks, Place
from .notes import NOTE_CHARACTERS, agent_slots

__all__ = ["ViewSignal", "notes_view", "unit_view"]

_NAME_CHARACTERS = 24
_UNITS = ("cores", "udma", "ccu", "ccu1", "transport", "bridge", "ffts")
_RAW_CODES = {("udma", "opcode"): Opcode, ("udma", "status"): CqeStatus}
"""Fields that are plain bits in their layout."""
_STATE = re.compile(r"((?:  \(\* enum_value_.*\n)+)  reg \[\d+:0\] (state|step) = ")
_ENUM_VALUE = re.compile(r'enum_value_([01]+) = "(\w+)"')
_INSTANCE = re.compile(r"(?m)^  (\\\S+ |\w+) +(\w+) \($")


class ViewSignal(NamedTuple):
    """One signal of the ``view`` scope, as the save file has to list it."""

    unit: str
    port: str
    """Empty for a signal of the unit as a whole."""
    name: str
    bits: int
    is_text: bool = False
    scope: str = "node.view.cores"
    """Below that of its PE."""


def notes_view(topology: Topology, signals: list[ViewSignal]) -> list[str]:
    """The SystemVerilog that shows the hosts and cores. It adds what it declares to ``signals``."""
    slots = agent_slots(topology.chip.ffts.blocks)
    signals += [ViewSignal("cores", "", name, 8 * NOTE_CHARACTERS, True) for name in slots]
    return _scope("cores", _notes(slots, Clocks.of(topology)))


def unit_view(
    topology: Topology,
    unit: tuple[str, str],
    place: Place,
    verilog: dict[str, str],
    signals: list[ViewSignal],
) -> list[str]:
    """The same for a unit, which is given by its module and its label.

    ``signals`` stays in the order in which the units are shown.
    """
    modules = {
        match[1].strip(): match[0]
        for text in verilog.values()
        for match in re.finditer(r"(?ms)^module (\\\S+ |\w+)\(.*?^endmodule", text)
    }
    module, label = unit
    body, own = [f"wire busy = {label}_busy;"], [ViewSignal(label, "", "busy", 1)]
    for path, names in _states(modules, module, f"chip.{label}"):
        name = "_".join(path.split(".")[2:])
        body += [_text(name), f"always @(negedge {label}_clk) {_naming(name, path, names)}"]
        own.append(ViewSignal(label, "", name, 8 * _NAME_CHARACTERS, True))
    for port in ports_of(topology.chip):
        if port.owner == label:
            body += _port(port, own)
    signals += [each._replace(scope=f"{place.node}.view.{place.name}") for each in own]
    signals.sort(key=lambda signal: _UNITS.index(signal.unit))
    return _scope(label, body)


def _scope(name: str, body: list[str]) -> list[str]:
    return [f"  if (1) begin : {name}", *(f"    {line}" for line in body), "  end"]


def _text(name: str, characters: int = _NAME_CHARACTERS) -> str:
    return f"reg [{8 * characters - 1}:0] {name} = {{{characters}{{8'h20}}}};"


def _naming(name: str, value: str, names: dict[int, str]) -> str:
    size = _NAME_CHARACTERS
    cases = (f'{code}: {name} <= "{text[:size]:{size}}";' for code, text in names.items())
    return f'case ({value}) {" ".join(cases)} default: {name} <= "{"?":{size}}"; endcase'


def _notes(slots: dict[str, int], clocks: Clocks) -> list[str]:
    return [
        *(_text(name, NOTE_CHARACTERS) for name in slots),
        "// verilator tracing_off",
        "reg [1023:0] note;",
        "// verilator tracing_on",
        f"always @(posedge clocks[{clocks.control}]) begin",
        "  `COSIM(note)(note);",
        "  case (note[1023:992])",
        *(
            f"    {slot}: {name} <= note[{8 * NOTE_CHARACTERS - 1}:0];"
            for name, slot in slots.items()
        ),
        "    default: ;",
        "  endcase",
        "end",
    ]


def _states(
    modules: dict[str, str], module: str, path: str
) -> Iterator[tuple[str, dict[int, str]]]:
    """The register of each state machine under an instance, with the names of its states."""
    text = modules.get(module, "")
    for attributes, register in _STATE.findall(text):
        names = {int(code, 2): name for code, name in _ENUM_VALUE.findall(attributes)}
        yield f"{path}.{register}", names
    for child, instance in _INSTANCE.findall(text):
        yield from _states(modules, child.strip(), f"{path}.{instance}")


def _port(port: Port, signals: list[ViewSignal]) -> list[str]:
    """Each field keeps its last valid value, so that it can be read from far away."""
    valid, lines, loads = f"{port.path}__valid", [], []
    lines.append(f"wire {port.name}_strobe = {valid};")
    signals.append(ViewSignal(port.owner, port.name, f"{port.name}_strobe", 1))
    for key, field in port.layout:
        name, bits = f"{port.name}_{key}", field.width
        shape = _RAW_CODES.get((port.unit, key), field.shape)
        value = f"{port.path}__payload[{field.offset} +: {bits}]"
        if isinstance(shape, EnumMeta):
            members: Any = shape
            lines.append(_text(name))
            loads.append(_naming(name, value, {member.value: member.name for member in members}))
            signals.append(ViewSignal(port.owner, port.name, name, 8 * _NAME_CHARACTERS, True))
        elif not isinstance(shape, data.ArrayLayout):
            lines.append(f"reg [{bits - 1}:0] {name} = 0;" if bits > 1 else f"reg {name} = 0;")
            loads.append(f"{name} <= {value};")
            signals.append(ViewSignal(port.owner, port.name, name, bits))
    return [*lines, f"always @(negedge {port.owner}_clk) if ({valid}) begin", *loads, "end"]
