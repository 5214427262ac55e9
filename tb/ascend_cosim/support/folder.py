"""An output folder that one command has to itself, and in which it harms no file of the user's."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Self, TextIO

from ascend_models.base.errors import UsageError

from .our_files import OF_RUNS, VERDICTS, recognised

__all__ = ["OutputFolder"]

_RECORD = ".ascend-cosim"
_HEADER = "# The files that ascend-cosim wrote here. It replaces them only if they are unchanged.\n"
_HASHED_BYTES = 1 << 24  # A waveform may have gigabytes.


class OutputFolder:
    """Entering it removes the last run's verdict, so that no outcome can leave an old pass.

    A hidden record holds the lock, and a digest of each file that was written. A file that is not
    in the record is ours only if its content shows that. Raises ``UsageError``.
    """

    def __init__(self, path: Path, *, for_runs: bool = True) -> None:
        self.path = path.absolute()
        self._shown = path
        self._verdicts, self._leftovers = (VERDICTS, OF_RUNS) if for_runs else ((), ())
        self._record: TextIO | None = None
        self._digests: dict[str, str] = {}
        self._writing: Collection[str] = ()

    def __enter__(self) -> Self:
        # Input that is refused should make no folder, and no record among the user's files.
        if any(os.path.lexists(self.path / name) for name in (_RECORD, *self._verdicts)):
            self._lock()
        return self

    def prepare(
        self,
        names: Collection[str],
        inputs: Iterable[Path | None] = (),
        *,
        outdated: str | None = None,
    ) -> None:
        """Make way for these files, and remove what else the last run left, but for ``inputs``.

        Files of ours whose names start with ``outdated`` are removed too.
        """
        if self._record is None:
            self._lock()
        theirs = [name for name in names if self._exists(name) and not self._is_ours(name)]
        if theirs:
            raise UsageError(
                f"{self._shown} holds {', '.join(theirs)}, which ascend-cosim did not write or "
                "which has been edited since; move that away, or choose another folder with --out"
            )
        kept = {path.resolve() for path in inputs if path}
        old = [name for name in self._digests if outdated and name.startswith(outdated)]
        self._remove({*names, *self._leftovers, *old}, lambda path: path.resolve() not in kept)
        self._writing = names

    def wrote(self, name: str) -> bool:
        return name in self._writing and self._exists(name)

    def __exit__(self, *_: object) -> None:
        if self._record is not None:
            with self._record:
                self._note(filter(self.wrote, self._writing))

    def _lock(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            message = f"cannot make the output folder {self._shown}: {error.strerror}"
            raise UsageError(message) from None
        try:
            descriptor = os.open(self.path / _RECORD, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError:
            raise self._refusal("cannot write to the output folder {}") from None
        self._record = record = os.fdopen(descriptor, "r+", errors="replace")
        try:
            self._read(record)
            self._note([name for name in recognised(self.path) if name not in self._digests])
            self._remove(self._verdicts)
        except BaseException:
            self._record = None
            record.close()
            raise

    def _read(self, record: TextIO) -> None:
        try:
            fcntl.flock(record, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise self._refusal("another run is using the output folder {}") from None
        except OSError:
            pass  # Some network file systems have no locks.
        if record.readline() not in ("", _HEADER):
            raise self._refusal(f"{{}} holds a {_RECORD} that ascend-cosim did not write")
        entries = (line.rstrip("\n").partition(" ") for line in record)
        self._digests = {name: digest for digest, _, name in entries if self._exists(name)}

    def _refusal(self, cause: str) -> UsageError:
        return UsageError(f"{cause.format(self._shown)}; choose another with --out")

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def _is_ours(self, name: str) -> bool:
        return name in self._digests and self._digests[name] == _digest(self.path / name)

    def _remove(self, names: Iterable[str], may_go: Callable[[Path], bool] = bool) -> None:
        for name in names:
            if self._is_ours(name) and may_go(self.path / name):
                (self.path / name).unlink()
                del self._digests[name]
        self._note(())

    def _note(self, names: Iterable[str]) -> None:
        """Record these files as ours, as they are now."""
        assert self._record is not None
        self._digests |= {name: each for name in names if (each := _digest(self.path / name))}
        self._record.seek(0)
        self._record.write(_HEADER)
        self._record.writelines(f"{digest} {name}\n" for name, digest in self._digests.items())
        self._record.truncate()
        self._record.flush()


def _digest(path: Path) -> str | None:
    """``None`` for anything but a plain file that can be read."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        return f"{hashlib.sha256(file.read(_HASHED_BYTES)).hexdigest()[:20]}-{path.stat().st_size}"
