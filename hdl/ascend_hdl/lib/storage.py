"""Small RAMs for state that is kept by queue, by core or by mission. ``ram.py`` has deep ones."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import data, memory

from .fields import assign

__all__ = ["EditedTable", "Table"]


class Table:
    """A RAM with one write port and any number of reads, added to ``m`` as ``name``.

    A row has the given ``shape``, or is a struct of the ``fields``. The depth is rounded up to a
    power of two, so that no address reads X. Reset does not clear it.
    """

    def __init__(
        self, m: Module, name: str, rows: int, shape: Any = None, /, **fields: Any
    ) -> None:
        if (shape is None) == (not fields):
            raise TypeError(f"the table {name} needs either a shape or fields")
        self._m = m
        m.submodules[name] = self.ram = memory.Memory(
            shape=data.StructLayout(fields) if fields else shape,
            depth=1 << (rows - 1).bit_length(),
            init=[],
        )
        self.write_port = self.ram.write_port()
        """For a caller that drives the enable, the address and the data one by one."""

    def read_port(self) -> Any:
        """A new combinational read port, whose address the caller drives."""
        port = self.ram.read_port(domain="comb")
        return port  # noqa: RET504 - Amaranth names the port's signals after this variable.

    def read(self, address: Value) -> Any:
        """The row at ``address``, in the same cycle. Call it outside any ``m.If``."""
        port = self.read_port()
        self._m.d.comb += port.addr.eq(address)
        return port.data

    def write(self, address: Value, **fields: Any) -> None:
        """Replace a whole row, under the enclosing conditions. Fields left out are zero."""
        self._m.d.comb += [
            self.write_port.en.eq(1),
            self.write_port.addr.eq(address),
            *assign(self.write_port.data, **fields),
        ]


class EditedTable(Table):
    """A table whose rows are loaded in one cycle, and changed and stored in a later one."""

    def __init__(self, m: Module, name: str, rows: int, layout: data.StructLayout) -> None:
        super().__init__(m, name, rows, layout.size)
        self.load_port = self.ram.read_port()
        self.row = layout(self.load_port.data)
        """The row that was last loaded."""
        self.update = Signal(layout, name=f"{name}_update")
        """What ``store`` writes. It is ``row``, but for the fields that are driven."""
        m.d.comb += [
            self.load_port.en.eq(0),
            self.update.eq(self.row),
            self.write_port.data.eq(self.update),
        ]

    def load(self, address: Value) -> None:
        """Under the enclosing conditions, ``row`` is this one from the next cycle on."""
        self._m.d.comb += [self.load_port.en.eq(1), self.load_port.addr.eq(address)]

    def store(self, address: Value) -> None:
        """Under the enclosing conditions, write ``update`` to this row."""
        self.write(address)
