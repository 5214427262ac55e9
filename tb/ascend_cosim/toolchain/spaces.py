"""Mends tools that were installed under a path with a space, which each of them splits."""

import re
import shlex
from pathlib import Path

__all__ = ["mend"]

# Verilator's Perl launcher does not quote the binary, and make cannot read the dependency file.
_VERILATOR = """#!/bin/sh
ulimit -s unlimited 2>/dev/null
exec {prefix}/bin/verilator_bin --no-MMD "$@"
"""
# The driver runs its stages through a shell unquoted, so it reaches them through a descriptor.
_IVERILOG = """#!/bin/sh
exec {prefix}/bin/iverilog-driver -B/proc/self/fd/9 -BM{prefix}/lib/ivl "$@" 9<{prefix}/lib/ivl
"""


def mend(prefix: Path) -> None:
    quoted = shlex.quote(str(prefix))
    if quoted == str(prefix):
        return
    for name, script in (("verilator", _VERILATOR), ("iverilog", _IVERILOG)):
        program = prefix / "bin" / name
        if program.exists():
            program.rename(program.with_name(f"{name}-driver"))
            program.write_text(script.format(prefix=quoted))
            program.chmod(0o755)
    escaped = re.sub(r"([^\w/.-])", r"\\\1", str(prefix), flags=re.ASCII)
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        specs.write_text(specs.read_text().replace(str(prefix), escaped))
