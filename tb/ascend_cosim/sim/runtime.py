"""The C runtime in ``native/``, as loaded into the running simulator."""

import ctypes
import json
import os
from ctypes import c_bool, c_char_p, c_int, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from .channels import Channel

__all__ = ["BUILD_VARIABLE", "MANIFEST", "RUNTIME_MODULE", "Runtime", "runtime"]

BUILD_VARIABLE = "ASCEND_COSIM_BUILD"
MANIFEST = "system.json"
RUNTIME_MODULE = "cosim_runtime.vpi"


class State(ctypes.Structure):
    _fields_ = (
        *((name, c_uint64) for name in ("now", "seed", "data_digest")),
        *((name, c_uint32) for name in ("pes", "memory_latency", "link_latency", "link_credits")),
        *((name, c_uint32) for name in ("paused", "idle", "unknown_channel", "event_count")),
        ("events", c_void_p),
    )


_PROTOTYPES = {
    "declare": (None, c_int, c_int, c_int),
    "reset": (None,),
    "run": (c_bool, c_uint64),
    "send": (None, c_int, c_int, c_char_p, c_uint64),
    "subscribe": (None, c_int),
    "clear_events": (None,),
    "map": (c_bool, c_int, c_uint64, c_uint64, c_void_p),
    "unmap": (None, c_int, c_uint64),
    "add_note": (None, c_int, c_uint64, c_char_p),
    "show_notes": (None,),
    "link_use": (None, c_int, c_int, c_void_p),
    "watch": (None, c_int, c_uint64, c_uint64),
}


class Runtime:
    def __init__(self, build: Path) -> None:
        manifest = json.loads((build / MANIFEST).read_text())
        self.built_pes: int = manifest["pes"]
        self.channels = [Channel(*fields) for fields in manifest["channels"]]
        self.view: list[list[Any]] = manifest["view"]
        """The fields of each ``ViewSignal``."""
        # Under Verilator it is linked into the program itself.
        module = build / RUNTIME_MODULE
        self.library = ctypes.PyDLL(str(module) if module.exists() else None)
        for name, (result, *arguments) in _PROTOTYPES.items():
            function = getattr(self.library, f"cosim_{name}")
            function.restype, function.argtypes = result, arguments
        self.state = State.in_dll(self.library, "cosim_state")
        self.state.link_credits = manifest["link_credits"]


@cache
def runtime() -> Runtime:
    return Runtime(Path(os.environ[BUILD_VARIABLE]))
