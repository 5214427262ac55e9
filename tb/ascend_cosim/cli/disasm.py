"""``ascend-cosim disasm``: a listing of CCU microcode."""

from pathlib import Path
from typing import Annotated

from typer import Argument

__all__ = ["disasm"]


def disasm(
    file: Annotated[Path, Argument(metavar="FILE", help="A ccu-case, or raw V1 instructions.")],
) -> None:
    """List CCU microcode with named operands and its loop structure."""
    from ascend_models.ccu.cases import disassemble_file

    print(disassemble_file(file).rstrip("\n"))
