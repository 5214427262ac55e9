"""Keeps a Verilator build with waves small: what has no readable name is left out."""

import re

from .rewrite import prune

__all__ = ["TRACE_FLAGS", "for_tracing"]

TRACE_FLAGS = ("--trace-fst", "--trace-max-array", "1")
_UNTRACED = ("ram.v", "reduce_lane.v", "float_adder.v")
"""Storage, and the arithmetic of which there are over a hundred copies."""
_MADE_UP_NAME = re.compile(r"\\(\S*\$\S*) ")


def for_tracing(files: dict[str, str], *, keep_signals: bool) -> dict[str, str]:
    """The sources, with generated names and bulky modules hidden from the waves.

    Verilator does not trace a name that starts with an underscore.
    """
    hidden = {
        name: _MADE_UP_NAME.sub(r"\\_\1 ", prune(text, keep_signals=keep_signals))
        for name, text in files.items()
        if name.endswith(".v") and name not in _UNTRACED
    }
    rules = "".join(f'tracing_off -file "{name}"\n' for name in _UNTRACED)
    return files | hidden | {"tracing.vlt": f"`verilator_config\n{rules}"}
