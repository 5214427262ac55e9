"""Programs that spend their time on scalar accesses. Each is a target for ``ascend-cosim run``."""

from pathlib import Path

__all__ = ["COPY", "COPY_IN_CPP", "MOE", "MOE_OPTIONS", "REREAD"]

COPY, COPY_IN_CPP, REREAD = (
    Path(__file__).with_name(f"{name}.py") for name in ("copy_loop", "copy_loop_cpp", "reread")
)
MOE = Path(__file__).parents[4] / "examples" / "cpp" / "moe" / "moe.py"
MOE_OPTIONS = ("--pes=8", "--param=tokens=16", "--param=hidden=7168", "--param=top=8")
