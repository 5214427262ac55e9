"""Of the PTO instruction set, the barrier among cores and communication. See docs/api/pto.md."""

from .collectives import ParallelGroup, tbroadcast, tgather, treduce, tscatter
from .conditions import Cmp as WaitCmp
from .hard import SYNC_AIC_AIV_FLAG, SYNC_AIC_FLAG, SYNC_AIV_FLAG, SYNC_AIV_ONLY_ALL
from .kinds import NotifyOp, ReduceOp, SyncAllMode, SyncCoreType
from .operands import GlobalTensor, Tile
from .signals import tnotify, ttest, twait
from .soft import SYNCALL_SOFT_SLOT_INT32, SYNCALL_SOFT_WORKSPACE_INT32
from .sync_all import syncall
from .tiles import tadd, tload, tmax, tmin, tstore
from .transfers import tget, tput

__all__ = [
    "SYNCALL_SOFT_SLOT_INT32",
    "SYNCALL_SOFT_WORKSPACE_INT32",
    "SYNC_AIC_AIV_FLAG",
    "SYNC_AIC_FLAG",
    "SYNC_AIV_FLAG",
    "SYNC_AIV_ONLY_ALL",
    "GlobalTensor",
    "NotifyOp",
    "ParallelGroup",
    "ReduceOp",
    "SyncAllMode",
    "SyncCoreType",
    "Tile",
    "WaitCmp",
    "syncall",
    "tadd",
    "tbroadcast",
    "tgather",
    "tget",
    "tload",
    "tmax",
    "tmin",
    "tnotify",
    "tput",
    "treduce",
    "tscatter",
    "tstore",
    "ttest",
    "twait",
]
