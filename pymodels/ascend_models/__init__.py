"""Python models of the Ascend host, AI cores and libraries: what a kernel author imports."""

from .base.errors import Fault, UsageError
from .base.findings import Finding, Kind, Severity, Site
from .engine.pointer import Pointer
from .host.launch import Kernel, kernel
from .settings.parameters import Range
from .settings.programs import Program, Settings, program

__all__ = [
    "Fault",
    "Finding",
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
