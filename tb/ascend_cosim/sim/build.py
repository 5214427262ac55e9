"""Builds the system for a simulator, and starts cocotb on it."""

import os

__all__ = ["library_path"]


def library_path() -> dict[str, str]:
    """Where a Verilator build finds cocotb. It is not linked in, so environments share builds."""
    from cocotb_tools import config

    folders = [str(config.libs_dir), os.environ.get("LD_LIBRARY_PATH", "")]
    return {"LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
