"""Builds and runs the simulated system.

``build_system`` is for the process that starts a simulator; ``drive``, for the cocotb test inside.
"""

from typing import TYPE_CHECKING, Any

from .build import Build, build_system

if TYPE_CHECKING:
    from .hardware import HardwareSettings, drive

__all__ = ["Build", "HardwareSettings", "build_system", "drive"]


def __getattr__(name: str) -> Any:
    # The starting process should not pay for importing numpy and Amaranth.
    if name in ("HardwareSettings", "drive"):
        from . import hardware

        return getattr(hardware, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
