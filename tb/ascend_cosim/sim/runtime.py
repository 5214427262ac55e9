"""The C runtime in ``native/``, as loaded into the running simulator."""

import ctypes
import json
import os
import pickle
import struct
from ctypes import c_bool, c_char_p, c_int, c_uint32, c_uint64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from .channels import Channel
from .islands import Place

__all__ = [
    "BUILD_VARIABLE",
    "COMPARED_STREAMS",
    "CYCLE_FS",
    "EVENT_HEAD",
    "LINE_BYTES",
    "LONGEST_SWEEP",
    "MANIFEST",
    "OWN_EVENTS",
    "RUNTIME_MODULE",
    "STEP_PARTS",
    "Runtime",
    "State",
    "runtime",
]

BUILD_VARIABLE = "ASCEND_COSIM_BUILD"
MANIFEST = "system.json"
COMPARED_STREAMS = "compared.pickle"
RUNTIME_MODULE = "cosim_runtime.vpi"
LINE_BYTES = 64
"""The widest beat of a memory port, and what the runtime can watch for a write."""
OWN_EVENTS = 2
"""The events that belong to no port. They are numbered after the channels."""
LONGEST_SWEEP = 40_000
"""The edges after reset in which a unit has to come to rest: enough to clear 32K instructions."""
CYCLE_FS = 1_000_000
STEP_PARTS = 1 << 12
EVENT_HEAD = struct.Struct("<QII")
"""What comes before an event's payload: its cycle, its PE and its channel."""


class State(ctypes.Structure):
    """The variables that Python and the runtime share. The C struct is generated from this."""

    _fields_ = (
        ("now", c_uint64),  # The runtime counts all time in steps, which are the RTL's edges.
        ("seed", c_uint64),
        ("pes", c_uint32),
        ("steps", c_uint32),  # In each cycle of the cores.
        ("memory_latency", c_uint32),
        ("link_latency", c_uint32),
        ("direct_flit_time", c_uint32),  # That a flit takes of a wire, in 1 / STEP_PARTS of a step.
        ("switch_flit_time", c_uint32),
        ("link_room", c_uint32),  # The flits that a cable can hold, besides those on the wire.
        ("link_credits", c_uint32),
        ("lead", c_uint32),  # By how much a PE may run ahead of Python.
        ("visible", c_uint32),  # A test watches, so no cycle is skipped.
        ("paused", c_uint32),  # It is Python's turn.
        ("idle", c_uint32),  # Nothing is busy or due.
        ("unknown_channel", c_uint32),  # One more than the first channel with X on a payload.
        ("unknown_pe", c_uint32),
        ("restless_domain", c_uint32),  # One more than the first that stayed busy after reset.
        ("restless_pe", c_uint32),
        ("broken", c_uint32),  # An assertion has failed, and ``cosim_failures`` says which.
        ("event_count", c_uint32),
        ("events", c_void_p),
        ("errand", c_void_p),  # A function for a free thread to call once. See errand.py.
    )


_PROTOTYPES = {
    "declare": (None, c_int, c_int, c_int, c_int, c_int),
    "reset": (None,),
    "stop": (None,),
    "run": (c_bool, c_uint64),
    "send": (None, c_int, c_int, c_char_p, c_uint64),
    "subscribe": (None, c_int),
    "clear_events": (None,),
    "map": (c_bool, c_int, c_uint64, c_uint64, c_void_p, c_bool),
    "data_digest": (c_uint64,),
    "memory_traffic": (c_uint64, c_int),
    "unmap": (None, c_int, c_uint64),
    "add_note": (None, c_int, c_uint64, c_char_p),
    "show_notes": (None,),
    "link_use": (None, c_int, c_int, c_void_p),
    "any_link_use": (c_uint64, c_int),
    "failures": (c_char_p,),
    "watch": (None, c_int, c_uint64, c_uint64),
}


class Runtime:
    """The library's functions and state, and the description of the build that it is part of."""

    def __init__(self, build: Path) -> None:
        manifest = json.loads((build / MANIFEST).read_text())
        self.built_pes: int = manifest["pes"]
        self.dies: int = manifest["dies"]
        self.bank_domains: list[str] = manifest["bank_domains"]
        self.channels = [Channel(*fields) for fields in manifest["channels"]]
        self.view: list[list[Any]] = manifest["view"]
        """The fields of each ``ViewSignal``."""
        self.units = {label: Place(*place) for label, place in manifest["units"].items()}
        compared = build / COMPARED_STREAMS
        self.compared = pickle.loads(compared.read_bytes()) if compared.exists() else []
        """The streams of the units that have a reference beside them."""
        # Under Verilator it is linked into the program itself.
        module = build / RUNTIME_MODULE
        self.library = ctypes.PyDLL(str(module) if module.exists() else None)
        for name, (result, *arguments) in _PROTOTYPES.items():
            function = getattr(self.library, f"cosim_{name}")
            function.restype, function.argtypes = result, arguments
        self.state = State.in_dll(self.library, "cosim_state")
        self.state.link_credits = manifest["link_credits"]
        self.state.visible = manifest["visible"]


@cache
def runtime() -> Runtime:
    return Runtime(Path(os.environ[BUILD_VARIABLE]))
