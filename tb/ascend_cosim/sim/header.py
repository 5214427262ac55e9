"""Writes system.h: all that the C runtime and Python have to agree on."""

import ctypes
import json

from ascend_hdl.config.topology import MAX_PES, PLANES, Topology
from ascend_hdl.formats.port import MAX_PORT_BITS

from .channels import SLOTS, ChannelKind, banks_of
from .islands import ISLANDS, Clocks
from .runtime import CYCLE_FS, EVENT_HEAD, LINE_BYTES, LONGEST_SWEEP, STEP_PARTS, State

__all__ = ["HEADER", "system_header"]

HEADER = "system.h"

_C_TYPES: dict[object, str] = {
    ctypes.c_uint32: "uint32_t",
    ctypes.c_uint64: "uint64_t",
    ctypes.c_void_p: "void *",
}


def system_header(topology: Topology) -> str:
    """The header's text.

    It does not depend on the number of PEs, so one compiled runtime serves them all.
    """
    clocks = Clocks.of(topology)
    bank_domains = [topology.domains.index(each) for each in banks_of(topology).values()]
    constants = {
        "MAX_PES": MAX_PES,
        "ISLANDS": ISLANDS,
        "PE_DOMAINS": len(topology.pe_domains),
        "DOMAINS": len(topology.domains),
        "BANKS": len(bank_domains),
        "SLOTS": SLOTS,
        "PAYLOAD_WORDS": MAX_PORT_BITS // 32,
        "EVENT_HEAD_BYTES": EVENT_HEAD.size,
        "LINE_BYTES": LINE_BYTES,
        "LONGEST_SWEEP": LONGEST_SWEEP,
        "CYCLE_FS": CYCLE_FS,
        "STEP_PARTS": STEP_PARTS,
        "CONTROL_CLOCK": 1 << clocks.control,
    }
    lines = [
        f"/* Written by {__name__}. */",
        "#include <stdint.h>",
        *(f"enum {{ {name} = {value} }};" for name, value in constants.items()),
        f"#define PLANE_NAMES {{{', '.join(map(json.dumps, PLANES))}}}",
        f"#define BANK_DOMAINS {{{', '.join(map(str, bank_domains))}}}",
        f"typedef uint{clocks.bits}_t Clocks;",
        "typedef enum {",
        *(f"    {kind.name} = {kind.value}," for kind in ChannelKind),
        "} Kind;",
        "typedef struct {",
        *(f"    {_C_TYPES[kind]} {name};" for name, kind, *_ in State._fields_),
        "} State;",
    ]
    return "\n".join([*lines, ""])
