"""The messages between Python and a PE's process. All numbers are little-endian.

Python sends an order: a command and a context of 4 bytes each, the size of its payload in 8, and
the payload. The process answers with 8 bytes of length and then its calls, of which only the last
waits for a reply. A call is:

- the sizes of the next two parts, in 2 bytes each;
- its return addresses, in 4 bytes each;
- its signature: the name, a zero, and for each value a kind and a pointer's element type;
- a word of 8 bytes for each value;
- the content of each value that is bytes, text or a tuple, whose word is its size.

The reply to a core ends with 4 bytes of label: see labels.py.
"""

import struct
from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

__all__ = ["LENGTH", "ORDER", "Call", "Command", "Signature", "calls_in", "sized"]

ORDER = struct.Struct("<IIQ")
LENGTH = struct.Struct("<Q")
_SIZES = struct.Struct("<HH")


class Command(IntEnum):
    """What an order asks of a context."""

    RESUME = 0
    """Go on, with the payload as the reply to its last call."""
    START = 1
    """Run a kernel from its start."""
    STATE = 2
    """Give a hash of its variables."""
    TRAP = 3
    """Stop in the debugger."""
    READ = 4
    """Give the host's bytes at an address and of a size, in place of calls."""
    WRITE = 5
    """The opposite. The bytes follow the address and the size."""
    GUARD = 6
    """Protect these spans and no others: each is an address, a size, and whether it may be read."""
    TWIN = 7
    """Make a confined copy of the process. The context is its seconds, the payload its filter."""
    REHEARSE = 8
    """As ``RESUME``, and soon begin to answer the calls that repeat: see native/rehearsal.cpp."""
    REDO = 9
    """Go back to the start of its last run, and end that after so many accesses: see ahead.py."""


class Signature:
    """A call's name and the kinds of its values, which are the letters of ``cosim::Kind``."""

    def __init__(self, raw: bytes) -> None:
        name, _, codes = raw.decode().partition("\0")
        self.name = name
        self.kinds, self.elements = codes[::2], codes[1::2]
        self.words = struct.Struct("<" + "".join(k if k in "qd" else "Q" for k in self.kinds))
        self.with_content = [index for index, kind in enumerate(self.kinds) if kind in "bst"]


_signature = cache(Signature)


class Call(NamedTuple):
    """One call out of the process. Each value is a number, or the bytes of its content."""

    frames: bytes
    signature: Signature
    values: tuple[Any, ...]


def calls_in(message: bytes) -> list[Call]:
    calls, at = [], 0
    while at < len(message):
        frames_size, signature_size = _SIZES.unpack_from(message, at)
        start = at + _SIZES.size + frames_size
        frames = message[at + _SIZES.size : start]
        at = start + signature_size
        signature = _signature(message[start:at])
        values = signature.words.unpack_from(message, at)
        at += signature.words.size
        for index in signature.with_content:
            content = message[at : at + values[index]]
            values = (*values[:index], content, *values[index + 1 :])
            at += len(content)
        calls.append(Call(frames, signature, values))
    return calls


def sized(parts: Iterable[bytes]) -> bytes:
    """Each part behind its size, as a kernel's arguments travel."""
    return b"".join(LENGTH.pack(len(part)) + part for part in parts)
