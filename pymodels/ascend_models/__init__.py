"""Python models of the Ascend host, AI cores and libraries: what a kernel author imports."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base.errors import Fault, UsageError
    from .base.findings import Finding, Frame, Kind, Severity, Site
    from .engine.pointer import Pointer
    from .frontends.python.kernel import kernel
    from .host.launch import Kernel
    from .settings.parameters import Range
    from .settings.programs import Program, Settings, program

__all__ = [
    "Fault",
    "Finding",
    "Frame",
    "Kernel",
    "Kind",
    "Pointer",
    "Program",
    "Range",
    "Settings",
    "Severity",
    "Site",
    "UsageError",
    "kernel",
    "program",
]

# Imported on first use, so that the command line can read its options without loading numpy.
_HOMES = {
    "Fault": ".base.errors",
    "Finding": ".base.findings",
    "Frame": ".base.findings",
    "Kernel": ".host.launch",
    "Kind": ".base.findings",
    "Pointer": ".engine.pointer",
    "Program": ".settings.programs",
    "Range": ".settings.parameters",
    "Settings": ".settings.programs",
    "Severity": ".base.findings",
    "Site": ".base.findings",
    "UsageError": ".base.errors",
    "kernel": ".frontends.python.kernel",
    "program": ".settings.programs",
}

if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)
