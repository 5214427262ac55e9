"""Emit a block once, however often it is used."""

from typing import Any, Protocol, runtime_checkable

from amaranth import Elaboratable
from amaranth.lib import wiring

__all__ = ["ModuleLibrary", "replica"]


@runtime_checkable
class ModuleLibrary(Protocol):
    """A platform that keeps separately emitted Verilog modules."""

    def instance(
        self, name: str, block: wiring.Component, domains: tuple[str, ...]
    ) -> Elaboratable:
        """An ``Instance`` of the module called ``name``, wired to the ports of ``block``."""


def replica(
    platform: Any, name: str, block: wiring.Component, domains: tuple[str, ...] = ("sync",)
) -> Elaboratable:
    """What to add to ``m.submodules`` for ``block``, which uses the clock domains ``domains``.

    Blocks of one ``name`` must be built alike, so put their parameters in it. Under a
    ``ModuleLibrary`` they share one Verilog module, which is elaborated once. Under any other
    platform, the block is used as it is.
    """
    if isinstance(platform, ModuleLibrary):
        return platform.instance(name, block, domains)
    return block
