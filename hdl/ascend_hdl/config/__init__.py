"""Validated parameters of every unit. Importing this does not import Amaranth."""

from .ccu import CcuConfig
from .chip import ASCEND_910B, ASCEND_950, ChipConfig
from .ffts import FftsConfig
from .topology import MAX_PES, Topology
from .transport import TransportConfig
from .udma import UdmaConfig

__all__ = [
    "ASCEND_910B",
    "ASCEND_950",
    "MAX_PES",
    "CcuConfig",
    "ChipConfig",
    "FftsConfig",
    "Topology",
    "TransportConfig",
    "UdmaConfig",
]
