"""The intrinsics and the host runtime, and the cleanliness of all our headers."""

import pytest

from ascend_cosim.cpp import dialect
from ascend_cosim.cpp.clang import Clang
from ascend_models.cpp.project import LOWER_HEADERS, UPPER_HEADERS

from .harness import PROGRAMS, passes


@pytest.mark.parametrize("chip", ["910B1", "950"])
def test_each_intrinsic_and_runtime_call_does_its_work(cosim, chip):
    passes(cosim, PROGRAMS / "intrinsics.cpp", chip=chip)


@pytest.mark.parametrize(
    "macros",
    [
        ("-D__NPU_ARCH__=2201", "-D__CCE_AICORE__=220"),
        (
            "-D__NPU_ARCH__=3510",
            "-D__CCE_AICORE__=310",
            "-D__DAV_VEC__",
            "-Xclang",
            "-fcuda-is-device",
        ),
    ],
    ids=["910B host", "950 vector"],
)
def test_the_headers_give_no_warning(macros):
    """A build takes them for system headers, which hides their warnings."""
    clang, folders = Clang(print), (UPPER_HEADERS, LOWER_HEADERS)
    headers = [
        file
        for each in folders
        for file in sorted(each.rglob("*.h*"))
        if not file.relative_to(each).parts[0].startswith("cosim")
    ]
    source = "".join(f'#include "{each}"\n' for each in ("cosim/dialect.h", *headers)).encode()
    mode = [*clang.cuda_mode, *macros, "-Wall", "-Wextra", "-Werror", "-"]
    text = clang.run([*mode, *(f"-I{each}" for each in folders), "-E"], given=source)
    assert b"aclshmem_my_pe" in text
    checks = [*dialect.KEYWORD_MACROS, "-undef", "-Wno-gnu-line-marker", "-fsyntax-only"]
    text = dialect.without_builtins(
        text
    )  # As for a file of the host's, which may include them all.
    assert clang.run([*mode, *checks], given=dialect.for_clang(text)) == b""
