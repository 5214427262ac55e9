"""The ``dut`` of a test on the whole system: the same names under both simulators."""

import logging
from functools import cache, reduce
from operator import getitem
from typing import Any

import cocotb

from ascend_hdl.config import ChipConfig, Topology
from ascend_hdl.config.topology import PLANES

from .forcing import force_through_flags
from .runtime import runtime
from .streams import Stream, streams_of

__all__ = ["SystemHandle"]

_OWN_SIGNALS = ("clk", "cycle", "settled", "wake")


class _Scope:
    """Handles by name, as attributes or as items."""

    def __init__(self, path: str, members: dict[str, Any]) -> None:
        self._path = path
        self._members = members

    def __getattr__(self, name: str) -> Any:
        if name not in self._members:
            raise AttributeError(f"{self._path} has no {name}; it has {', '.join(self._members)}")
        return self._members[name]

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    def __iter__(self) -> Any:
        return iter(self._members.values())

    def __dir__(self) -> list[str]:
        return list(self._members)

    def __repr__(self) -> str:
        return self._path


class SystemHandle(_Scope):
    """Has ``clk``, ``cycle``, ``peN.UNIT``, and the switch's planes ``request`` and ``response``.

    Units and planes are cocotb's own handles, without the levels of the wrapper between them.
    """

    def __init__(self, top: Any, chip: ChipConfig, pes: int) -> None:
        native = runtime()
        if _is_verilator():
            force_through_flags(top)
        members = {name: top[name] for name in _OWN_SIGNALS}
        self._units: dict[Any, str] = {}
        for pe in (f"pe{number}" for number in range(pes)):
            units = {
                label: _scope(top, pe, place.node, "chip", place.name)
                for label, place in native.units.items()
            }
            members[pe] = _Scope(f"dut.{pe}", units)
            self._units |= {handle: unit for unit, handle in units.items()}
        for plane in PLANES:
            members[plane] = _scope(top, plane, "plane", "crossbar")
            self._units[members[plane]] = "switch"
        super().__init__("dut", members)
        self._log = logging.getLogger("cocotb.dut")
        self._topology = Topology(chip, native.built_pes)

    def streams(self, handle: Any) -> dict[str, Stream] | None:
        """Those at the edge of a unit or a plane. ``None`` for any other handle."""
        unit = self._units.get(handle)
        return _streams(self._topology)[unit] if unit else None


def _scope(top: Any, island: str, module: str, *below: str) -> Any:
    """Verilator has no scope for an island, so there its module is found by both names at once."""
    wrapper = top[f"{island}.{module}"] if _is_verilator() else top[island][module]
    return reduce(getitem, below, wrapper)


def _is_verilator() -> bool:
    return "verilator" in cocotb.SIM_NAME.lower()


@cache
def _streams(topology: Topology) -> dict[str, dict[str, Stream]]:
    from .units import pe_island, plane_island

    units = (*pe_island(topology).units, *plane_island(topology).units)
    return {unit.label: {each.name: each for each in streams_of(unit.block)} for unit in units}
