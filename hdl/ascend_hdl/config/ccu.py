"""Parameters of the CCU. The defaults are the resource counts of one die."""

from dataclasses import dataclass

__all__ = ["CcuConfig"]


@dataclass(frozen=True, kw_only=True)
class CcuConfig:
    missions: int = 16
    instructions: int = 32768
    xns: int = 3072
    gsas: int = 3072
    ckes: int = 1024
    buffers: int = 1536
    loop_engines: int = 200
    channels: int = 128
