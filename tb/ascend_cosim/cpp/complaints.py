"""Tidies a compiler's or a linker's complaint, and adds what only we know of its cause."""

import re
from collections.abc import Iterator
from pathlib import Path

__all__ = ["explained"]

_MISSING = re.compile(
    r"(?:undeclared identifier|unknown type name|no (?:member|type|template) named"
    r"|undeclared template) '([\w:]+)'(?: in (?:namespace )?'([^']*)')?"
    r"|undefined reference to `([\w:]+)"
    r"|fatal error: '([^']+)' file not found"
)
_VENDOR_SCOPE = re.compile(r"(AscendC|pto|ccu|(Local|Global)Tensor|TPipe|TBuf)\b")
_VENDOR_PREFIX = re.compile(
    r"(acl|rt|hccl|hcomm|Hccl|Hcomm?)[A-Z]|acl(rt|shmem|nn|mdl|prof)|(ACL|ACLRT|RT|HCCL)(SHMEM[IX]?)?_"
    r"|(shmem[ix]?|SHMEM[IX]?|asc|ASCENDC|PTO|MPI|vector)_|(copy|load|img2col)\w*_(gm|ubuf|cbuf|cc)"
    r"|[TM][A-Z\d_]+_IMPL$"
)
_VENDOR_HEADER = re.compile(
    r"(acl|aclnn|runtime|hccl|hcomm|opdev|pto|tiling|simt_api|basic_api|adv_api|lib)/"
    r"|(kernel_(tiling|tensor|tpipe|common|utils)|ascendc|hccl|aclrtlaunch_)|(.*/)?shmemi?_"
)
_OUT_OF_SCOPE = {
    "RoCE": re.compile(r"(?i)(acl|shmem|pto|hccl)\w*(_|::)(\w*_)?(roce|rdma)|rdma::"),
    "SDMA": re.compile(r"(?i)(acl|shmem|pto|hccl)\w*(_|::)(\w*_)?(sdma|cmo)|sdma::"),
    "SIMT": re.compile(r"__simt_|(?i:simt)::|asc_vf_call|__launch_bounds__"),
    "torch": re.compile(r"^(torch|at|c10|c10_npu|at_npu)::|^TORCH_"),
}
"""Each is searched for in a missing name, with its scope before it and ``::`` after it."""
_WIDEST = 1000  # A quoted line has its macros expanded, and may fill a screen.
_NOISE = re.compile(r"\d+ errors? generated.*|.*linker command failed.*|.*-ld: .*: in function .*")
_LINKERS_PLACE = re.compile(r"^(?:.*-ld: )?(.*:\d+):\(\S+\):", re.MULTILINE)
_NOTES = {
    "multiple definition of `main'": (
        "all C++ files of a command make one program; give each its own cosim.toml"
    ),
    "undefined reference to `main'": (
        "give the host's file too, or launch the kernels from Python by cpp.load"
    ),
    r"__host__ \w+ .*(?:from|in) __(?:global|device|host__ __device)__ function": (
        "a kernel can use only what is marked __aicore__, and what is constexpr"
    ),
    r"__device__ \w+ .*(?:from|in) __host__ function": (
        "__device__ means __aicore__: a host cannot use what is marked so"
    ),
    r"undefined reference to `operator new.*\.(?:vector|mixed|cube)": "a kernel has no heap",
    r"error: .*'(Mmad|LoadData|Fixpipe|Nd2Nz|[Mm]atmul|lib/matmul|REGIST_MATMUL|mad')": (
        "matrix compute is out of ascend-cosim's scope"
    ),
}


def explained(complaint: str, system_folder: Path) -> str:
    """The tool's own message, less what would mislead or crowd it, and then our notes."""
    notes = [note for pattern, note in _NOTES.items() if re.search(pattern, complaint)]
    if names := dict.fromkeys(_missing_vendor_names(complaint)):
        notes.append(
            f"ascend-cosim does not model {', '.join(names)}; "
            "docs/cpp.md lists the vendor's names that it has"
        )
    missing = [
        f"{scope and scope + '::'}{name or undefined}::"
        for name, scope, undefined, _ in _MISSING.findall(complaint)
        if undefined or scope or len(name) > 3 or f"{name}::" in complaint
    ]
    notes += [
        f"the program uses {subject}, which ascend-cosim does not model"
        for subject, pattern in _OUT_OF_SCOPE.items()
        if any(map(pattern.search, missing))
    ]
    system_note = rf"(?m)^{re.escape(str(system_folder))}.*: note: candidate.*(?:\n +\d* \|.*)*\n?"
    text = _LINKERS_PLACE.sub(r"\1: error:", re.sub(system_note, "", _first_errors(complaint)))
    text = re.sub(
        r" \[clone \.\w+\]|\.(?:vector|mixed|cube|device)(?=')", " (in device code)", text
    )
    lines = [line[:_WIDEST] for line in text.splitlines() if not _NOISE.fullmatch(line)]
    return "\n".join([*lines, *(f"note: {note}" for note in notes)])


def _first_errors(complaint: str) -> str:
    """clang goes on with the name that it has guessed, and then finds fault with that one too."""
    errors: dict[str, str] = {}
    for error in re.split(r"(?m)^(?=.*:\d+:\d+: error: )", complaint):
        errors.setdefault(error.partition(" error: ")[0], error)
    return "".join(errors.values())


def _missing_vendor_names(complaint: str) -> Iterator[str]:
    for name, scope, undefined, header in _MISSING.findall(complaint):
        if _VENDOR_HEADER.match(header) if header else _is_vendors(name or undefined, scope):
            yield header or name or undefined


def _is_vendors(name: str, scope: str) -> bool:
    unprefixed = Path(__file__).with_name("vendor_names.txt").read_text().split()
    return bool(
        _VENDOR_SCOPE.match(scope or name) or _VENDOR_PREFIX.match(name) or name in unprefixed
    )
