"""What a run gives back, and its form as result.json."""

import json
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from ascend_models.base.errors import UsageError

from ..support.files import write_whole
from .record import RunRecord

__all__ = ["JUNIT_FILE", "RESULT_FILE", "Result"]

RESULT_FILE = "result.json"
JUNIT_FILE = "junit.xml"
_FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Result(RunRecord):
    """All that is known of a run that has ended, whether it passed or not."""

    def summary(self) -> str:
        """The findings and the verdict, as the command line prints them."""
        from .summary import summarise

        return summarise(self).plain

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        tests = [asdict(each, dict_factory=_present) for each in self.tests]
        return {
            "format": _FORMAT,
            "verdict": self.verdict,
            "cycles": self.cycles,
            "seed": self.seed,
            "replay": self.replay,
            "target": self.target,
            "chip": self.chip,
            "pes": self.pes,
            "sim": self.sim,
            "device_cycles": self.device_cycles,
            "device_us": self.device_us,
            "data_digest": self.data_digest,
            "params": dict(self.params),
            "findings": [asdict(each, dict_factory=_present) for each in self.findings],
            "waived": [asdict(each, dict_factory=_present) for each in self.waived],
            "links": [asdict(each) for each in self.links],
            "waits": [asdict(each, dict_factory=_present) for each in self.waits],
            "bottleneck": self.bottleneck and asdict(self.bottleneck),
            "critical_path": [asdict(each, dict_factory=_present) for each in self.critical_path],
            "busy": [asdict(each) for each in self.busy],
            **({"tests": tests} if tests else {}),
        }

    def write(self, folder: Path) -> None:
        write_whole(folder / RESULT_FILE, json.dumps(self.to_dict(), indent=2) + "\n")

    @classmethod
    def read(cls, path: str | PathLike[str]) -> "Result":
        """Read a result.json, given its path or its folder's. Raises ``UsageError``."""
        from pydantic import TypeAdapter, ValidationError

        file = Path(path) / RESULT_FILE if Path(path).is_dir() else Path(path)
        try:
            document = json.loads(file.read_bytes())
            if not isinstance(document, dict) or document.get("format") != _FORMAT:
                raise UsageError(f"its format is not {_FORMAT}")
            return TypeAdapter(cls).validate_python(document)
        except OSError as error:
            cause = error.strerror
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except ValueError as error:
            cause = str(error)
        raise UsageError(f"cannot read the result {file}: {cause}")


def _present(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value is not None and name != "seconds"}
