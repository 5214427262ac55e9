"""Runs the pinned clang. No argument passes through a shell."""

import os
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from ascend_models.base.errors import CompileError

from ..support.errors import ToolchainError
from ..toolchain import locked
from .complaints import explained

__all__ = ["Clang"]

_TRIPLE = "x86_64-conda-linux-gnu"


class Clang:
    """The compiler, with the standard library and the binutils of its own environment."""

    def __init__(self, progress: Callable[[str], None]) -> None:
        tool = locked.install("clang", progress)
        assert tool.prefix is not None
        self.prefix, self._program = tool.prefix, tool.program
        self.addr2line = self.prefix / "bin" / f"{_TRIPLE}-addr2line"
        (gcc,) = (self.prefix / "lib" / "gcc" / _TRIPLE).iterdir()
        (resources,) = (self.prefix / "lib" / "clang").iterdir()
        self._always = [
            *("--no-default-config", f"--target={_TRIPLE}", f"--gcc-install-dir={gcc}"),
            *(f"--sysroot={self.prefix / _TRIPLE / 'sysroot'}", "-fno-color-diagnostics"),
        ]
        self.cuda_mode = [
            *("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", "-std=gnu++17"),
            # A CUDA toolkit on this machine would change the calls that a launch becomes.
            f"--cuda-path={self.prefix / 'no-cuda'}",
            # clang's own headers, without its CUDA versions of the standard ones.
            *("-nobuiltininc", "-idirafter", str(resources / "include")),
        ]
        self.linking = [
            f"--ld-path={self.prefix / 'bin' / f'{_TRIPLE}-ld'}",
            *("-Xlinker", "-rpath", "-Xlinker", str(self.prefix / "lib")),
            "-Wl,--disable-new-dtags",
        ]

    def run(
        self, arguments: Sequence[str | Path], *, given: bytes = b"", ours: bool = False
    ) -> bytes:
        """Returns its output. A failure is a ``CompileError``, unless the input was ``ours``."""
        # Variables such as CPATH would change a build behind the cache's back.
        environment = {name: os.environ[name] for name in ("TMPDIR",) if name in os.environ}
        environment["SOURCE_DATE_EPOCH"] = "0"  # Or a file that has __TIME__ would never be cached.
        try:
            done = subprocess.run(
                [self._program, *self._always, *arguments],
                input=given,
                capture_output=True,
                env=environment,
                cwd="/",
            )
        except OSError as error:
            raise ToolchainError(f"cannot start {self._program}: {error.strerror}") from None
        if done.returncode == 0:
            return done.stdout
        complaint = done.stderr.decode(errors="replace").strip()
        if ours or done.returncode != 1 or not complaint:
            raise ToolchainError(f"clang failed with status {done.returncode}: {complaint[:2000]}")
        raise CompileError(explained(complaint, self.prefix))
