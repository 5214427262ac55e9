"""Which of the user's files is calling."""

import traceback
from pathlib import Path

__all__ = ["callers_folder"]


def callers_folder() -> Path:
    """The folder of the code that called our caller."""
    return Path(traceback.extract_stack(limit=3)[0].filename).absolute().parent
