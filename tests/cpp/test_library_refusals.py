"""The SHMEM and PTO headers refuse what the vendor's refuse, and what is not modelled."""

import re

import pytest

from ascend_models.base.errors import CompileError
from tests.cpp.harness import PROGRAMS, run

ERRORS_SHOWN = 5


@pytest.mark.parametrize("library", ["shmem", "pto"])
def test_each_commented_line_is_refused_in_the_comments_words(cosim, tmp_path, library):
    lines = dict(enumerate((PROGRAMS / library / "refused.cpp").read_text().splitlines(), 1))
    due = {n: match[1] for n, line in lines.items() if (match := re.search("; +// (.*)", line))}
    assert len(due) > ERRORS_SHOWN
    for start in range(0, len(due), ERRORS_SHOWN):
        kept, path = list(due)[start : start + ERRORS_SHOWN], tmp_path / "refused.cpp"
        path.write_text("\n".join("" if n in due and n not in kept else lines[n] for n in lines))
        with pytest.raises(CompileError) as refusal:
            run(cosim, path, chip="950")
        errors = re.split(r"(?m)^(?=\S+: error: )", str(refusal.value))
        for number in kept:
            [error] = [each for each in errors if f"refused.cpp:{number}:" in each]
            assert due[number] in error
