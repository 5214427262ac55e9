"""A user's files, packed so that a worker needs no shared folder."""

import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from ascend_models.base.findings import Finding

from ..runs.request import Request
from ..runs.source import is_neighbour
from ..runs.target import Target
from .batch import Attempt

__all__ = ["Bundle", "bundle"]


@dataclass(frozen=True)
class Bundle:
    files: dict[str, bytes]
    """By their paths from the target's folder."""

    def unpack(self, request: Request, folder: Path) -> Request:
        """The same request, on a copy of its files in ``folder``."""
        if request.target.file is None:
            return request
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        target = replace(request.target, file=folder / request.target.file.name)
        return replace(request, target=target)

    @staticmethod
    def restore(attempt: Attempt, original: Request) -> Attempt:
        """An attempt on the copy, told in terms of the user's own files."""
        copy, own = attempt.request.target.file, original.target.file
        if copy is None or own is None:
            return attempt
        moved = re.compile(re.escape(str(copy.parent)))

        def text(words: str) -> str:
            return moved.sub(lambda _: str(own.parent), words)

        def finding(each: Finding) -> Finding:
            sites = tuple(replace(site, file=site.file and text(site.file)) for site in each.sites)
            return replace(each, message=text(each.message), sites=sites)

        result = attempt.result and replace(
            attempt.result,
            replay=original.replay,
            findings=tuple(map(finding, attempt.result.findings)),
            waived=tuple(map(finding, attempt.result.waived)),
        )
        crash, output = text(attempt.crash), text(attempt.output)
        return replace(attempt, request=original, result=result, crash=crash, output=output)


def bundle(target: Target) -> Bundle:
    """A case; or a program, the ``.py`` files beside it, and the packages there that it imports."""
    if target.file is None:
        return Bundle({})
    folder, files = target.file.parent, {target.file}
    if target.file.suffix.lower() == ".py":
        files.update(folder.glob("*.py"))
        with target.load():
            packages = [name for name in list(sys.modules) if is_neighbour(name, folder)]
        files.update(file for name in packages for file in (folder / name).rglob("*.py"))
    return Bundle({str(file.relative_to(folder)): file.read_bytes() for file in files})
