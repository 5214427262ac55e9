"""Python models of the Ascend host, AI cores and libraries: what a kernel author imports."""

from .core.launch import Kernel, kernel
from .core.pointer import Pointer
from .errors import Fault, UsageError
from .findings import Finding, Kind, Severity, Site
from .parameters import Range
from .programs import Program, Settings, program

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
