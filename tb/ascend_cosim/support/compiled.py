"""Has a simulator import the models' compiled modules in place of their source."""

import os
import sys
import sysconfig
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

__all__ = [
    "ENTRY_POINT",
    "FOLDER_VARIABLE",
    "PLAIN_VARIABLE",
    "SUFFIX",
    "prefer_compiled",
    "python_headers",
    "why_plain",
]

PLAIN_VARIABLE = "ASCEND_COSIM_PLAIN_PYTHON"
FOLDER_VARIABLE = "ASCEND_COSIM_COMPILED"
"""It names the folder, which has a file for each module: its full name, and then ``SUFFIX``."""
SUFFIX = ".so"
ENTRY_POINT = f"{__name__}:prefer_compiled"


def python_headers() -> Path:
    return Path(sysconfig.get_path("include"))


def why_plain() -> str:
    """Why the checker runs as plain Python. Empty if it is compiled."""
    if os.environ.get(PLAIN_VARIABLE, "") not in ("", "0"):
        return f"{PLAIN_VARIABLE} is set"
    if not (python_headers() / "Python.h").exists():
        return f"{python_headers()} has no Python.h (Debian: python3-dev)"
    return ""


class _Finder:
    def __init__(self, folder: Path) -> None:
        self.files = {file.stem: file for file in folder.glob(f"*{SUFFIX}")}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self.files[name]) if name in self.files else None


def prefer_compiled() -> None:
    """They work only all together, so none is used if one has been imported from its source."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        finder = _Finder(Path(folder))
        if finder.files.keys().isdisjoint(sys.modules):
            sys.meta_path.insert(0, finder)
