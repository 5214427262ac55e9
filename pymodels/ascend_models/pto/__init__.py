"""The PTO instruction set's barrier among the cores of one PE. See docs/api/pto.md."""

from .hard import SYNC_AIC_AIV_FLAG, SYNC_AIC_FLAG, SYNC_AIV_FLAG, SYNC_AIV_ONLY_ALL
from .kinds import SyncAllMode, SyncCoreType
from .soft import SYNCALL_SOFT_SLOT_INT32, SYNCALL_SOFT_WORKSPACE_INT32
from .sync_all import syncall

__all__ = [
    "SYNCALL_SOFT_SLOT_INT32",
    "SYNCALL_SOFT_WORKSPACE_INT32",
    "SYNC_AIC_AIV_FLAG",
    "SYNC_AIC_FLAG",
    "SYNC_AIV_FLAG",
    "SYNC_AIV_ONLY_ALL",
    "SyncAllMode",
    "SyncCoreType",
    "syncall",
]
