"""A block bench's waves: each stream field by field, and the GTKWave save file that shows them."""

from collections.abc import Iterator
from pathlib import Path

from amaranth.lib import data, wiring
from vcd.gtkw import GTKWSave

from ..sim import verilog
from ..sim.streams import Stream, streams_of

__all__ = ["SAVE_FILE", "WAVE_FILE", "view_lines", "write_save_file"]

WAVE_FILE, SAVE_FILE = "waves.fst", "waves.gtkw"
_WIDEST_DECIMAL = 16


def view_lines(block: wiring.Component, top: str) -> list[str]:
    """For the bench's top level. Under Verilator, cocotb's program opens the file."""
    return [
        *(
            f"wire [{field.width - 1}:0] {net} = {stream.payload}[{field.offset} +: {field.width}];"
            if field.width > 1
            else f"wire {net} = {stream.payload}[{field.offset}];"
            for stream in streams_of(block)
            for net, field in _fields(stream)
        ),
        "`ifndef VERILATOR",
        f'initial begin $dumpfile("{WAVE_FILE}"); $dumpvars(0, {top}); end',
        "`endif",
    ]


def write_save_file(block: wiring.Component, top: str, folder: Path) -> None:
    """The clock and the plain pins, and then a group for each stream."""
    widths = {"clk": 1, "rst": 1} | {pin.name: len(pin.value) for pin in verilog.pins(block)}
    groups: dict[str, dict[str, int]] = {}
    for stream in streams_of(block):
        own = {pin: widths.pop(pin) for pin in filter(None, (*stream.moves, stream.payload))}
        if fields := {net: field.width for net, field in _fields(stream)}:
            own = dict.fromkeys(stream.moves, 1) | fields
        groups[stream.name] = own

    def add(nets: dict[str, int], stem: str = "") -> None:
        for net, bits in nets.items():
            name, form = f"{top}.{net}" + f"[{bits - 1}:0]" * (bits > 1), "dec"
            form = "hex" if bits > _WIDEST_DECIMAL else form
            save.trace(name, alias=net.removeprefix(stem).removeprefix("field__"), datafmt=form)

    with (folder / SAVE_FILE).open("w") as file:
        save = GTKWSave(file)
        save.dumpfile(str(folder / WAVE_FILE))
        save.savefile(str(folder / SAVE_FILE))
        add(widths)
        for name, nets in groups.items():
            with save.group(name):
                add(nets, f"{name}__")


def _fields(stream: Stream) -> Iterator[tuple[str, data.Field]]:
    if isinstance(stream.shape, data.Layout):
        yield from ((f"{stream.name}__field__{k}", each) for k, each in stream.shape if each.width)
