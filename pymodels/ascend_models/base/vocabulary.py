"""The names of calls and constants as each language spells them, for the advice in messages."""

from pathlib import Path

from .origin import Language, Origin, callers

__all__ = ["allocation_name", "flag_advice", "spell"]

_POLL = "fetch it afresh in a loop until it changes"
_CPP_NAMES = {
    "acl.create_event()": "aclrtCreateEvent",
    "acl.create_stream()": "aclrtCreateStream",
    "acl.get_hardware_sync_addr()": "aclrtGetHardwareSyncAddr",
    "acl.read": "aclrtMemcpy",
    "acl.write": "aclrtMemcpy",
    "synchronize_stream": "aclrtSynchronizeStream",
    "synchronize_stream(shmem.get_default_stream())": (
        "aclrtSynchronizeStream(g_state_host.default_stream)"
    ),
    "memcpy_async": "aclrtMemcpyAsync",
    "memset_async": "aclrtMemsetAsync",
    "resettable=True": "aclrtCreateEventWithFlag and ACL_EVENT_SYNC",
    "stream_wait_event": "aclrtStreamWaitEvent",
    "copy_gm_to_ubuf_align": "DataCopyPad",
    "copy_ubuf_to_gm_align": "DataCopyPad",
    "ffts_msg": "GetffstMsg",
    "ffts=False": "no FFTS",
    "init_attr": "aclshmemx_init_attr",
    "finalize": "aclshmem_finalize",
    "control_barrier_all": "aclshmemi_control_barrier_all",
    "shmem.align": "aclshmem_align",
    "shmem.calloc": "aclshmem_calloc",
    "shmem.free": "aclshmem_free",
    "shmem.malloc": "aclshmem_malloc",
    "shmem.quiet": "aclshmem_quiet",
    "quiet": "aclshmem_quiet",
    "udma_quiet": "aclshmemx_udma_quiet",
    "pass wqe_pipe=PIPE_S": "give PIPE_S as the WQE's pipe",
    "wqe_pipe": "the WQE's pipe",
    "core_type": "the SyncCoreType",
    "used_cores": "usedCores",
    "ub_workspace": "ubWorkspace",
    "l1_workspace": "l1Workspace",
    **{
        name: f"ACLSHMEM_{name}"
        for name in (
            *("CMP_EQ", "CMP_NE", "CMP_GT", "CMP_GE", "CMP_LT", "CMP_LE"),
            *("DATA_OP_MTE", "DATA_OP_UDMA", "SIGNAL_ADD", "SIGNAL_SET", "TEAM_INVALID"),
        )
    },
}
"""By Python's name. The intrinsics are left out, since both languages spell them alike."""


def spell(name: str, origin: Origin) -> str:
    """Python's ``name``, in the language of the code at ``origin``."""
    return _CPP_NAMES.get(name, name) if origin.language is Language.CPP else name


def allocation_name(call: str, origin: Origin) -> str:
    """Such as ``the malloc at k.py:12 (called from k.py:30)``. ``call`` is Python's name."""
    if origin.language is Language.CPP:
        call = origin.call or call
    outer = ", ".join(f"{Path(each.file).name}:{each.line}" for each in callers(origin.stack))
    return f"the {call} at {origin.place}" + (f" (called from {outer})" if outer else "")


def flag_advice(read: Origin, write: Origin) -> str:
    """How to make a wait of this read, or to say that it needs to be none."""
    if read.language is Language.PYTHON:
        return f"{_POLL}; or, to look only once, do so inside cce.flag_access()"
    lines = {(Path(each.file).name, each.line or 0) for each in (read, write) if each.file}
    options = " ".join(f"--flag {file}:{line}" for file, line in sorted(lines))
    return f"{_POLL}; or, to look only once, name its accesses with {options}"
