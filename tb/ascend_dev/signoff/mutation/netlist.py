"""Says where a cell of a flat netlist came from, and what it drives."""

from typing import Any

from ..locations import Location, location_in

__all__ = ["Netlist"]

_LONGEST_WALK = 200


class Netlist:
    """One module of Yosys's JSON."""

    def __init__(self, module: dict[str, Any]) -> None:
        self._cells = module["cells"]
        self._names: dict[int, str] = {}
        named = [(name, net["bits"]) for name, net in module["netnames"].items() if "$" not in name]
        # The last name stays: the narrowest, which is a field and not its whole struct.
        for name, bits in sorted(named, key=lambda net: (-len(net[1]), -len(net[0]), net[0])):
            for index, bit in enumerate(bits):
                self._names[bit] = f"{name}[{index}]" if len(bits) > 1 else name
        self._readers = {
            bit: (name, port, index)
            for name, cell in self._cells.items()
            for port, bits in cell["connections"].items()
            if cell["port_directions"][port] == "input"
            for index, bit in enumerate(bits)
        }

    def kind(self, cell: str) -> str:
        return str(self._cells[cell]["type"])

    def origin(self, cell: str) -> Location | None:
        return location_in(self._cells[cell]["attributes"].get("src", ""))

    def feeds(self, cell: str, port: str, index: int) -> str:
        """The first named signal after this bit of a port."""
        for _ in range(_LONGEST_WALK):
            ports = self._cells[cell]["connections"]
            if not (output := ports.get("Y") or ports.get("Q")):
                return str(self._cells[cell]["parameters"].get("MEMID", cell)).lstrip("\\")
            bit = output[0 if port == "S" else index % len(output)]
            if bit in self._names:
                return self._names[bit]
            if bit not in self._readers:
                break
            cell, port, index = self._readers[bit]
        return "nothing"
