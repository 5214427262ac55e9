"""Says when a compiler's or a linker's complaint is about a vendor name that we do not model."""

import re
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
    r"(acl|rt|hccl|hcomm|Hccl|Hcomm)[A-Z]|acl(rt|shmem|nn|mdl|prof)|(ACL|ACLRT|RT|HCCL)(SHMEM[IX]?)?_"
    r"|(shmem[ix]?|SHMEM[IX]?|asc|ASCENDC|PTO|vector)_|(copy|load|img2col)\w*_(gm|ubuf|cbuf|cc)"
)
_VENDOR_HEADER = re.compile(
    r"(acl|aclnn|runtime|hccl|hcomm|opdev|pto|tiling|simt_api|basic_api|adv_api|lib)/"
    r"|(kernel_(tiling|tensor|tpipe|common|utils)|shmemi?_|ascendc|hccl|aclrtlaunch_)"
)
_WIDEST = 1000  # A quoted line has its macros expanded, and may fill a screen.
_NOISE = re.compile(r"\d+ errors? generated.*|.*linker command failed.*")


def explained(complaint: str) -> str:
    """The tool's own message, and under it a line for the vendor's names that it misses."""
    names = []
    for match in _MISSING.finditer(complaint):
        name, scope, undefined, header = match.groups()
        if header is not None and _VENDOR_HEADER.match(header):
            names.append(header)
        elif header is None and _is_vendors(name or undefined, scope or ""):
            names.append(name or undefined)
    lines = [line[:_WIDEST] for line in complaint.splitlines() if not _NOISE.fullmatch(line)]
    if names:
        lines.append(
            f"note: ascend-cosim does not model {', '.join(dict.fromkeys(names))}; "
            "docs/cpp.md lists the vendor's names that it has"
        )
    if "multiple definition of `main'" in complaint:
        lines.append(
            "note: all C++ files of a command make one program; give each its own cosim.toml"
        )
    if "undefined reference to `main'" in complaint:
        lines.append(
            "note: give the host's file too, or launch the kernels from Python by cpp.load"
        )
    return re.sub(
        r" \[clone \.\w+\]|\.(?:vector|cube|device)(?=')", " (in device code)", "\n".join(lines)
    )


def _is_vendors(name: str, scope: str) -> bool:
    unprefixed = Path(__file__).with_name("vendor_names.txt").read_text().split()
    return bool(
        _VENDOR_SCOPE.match(scope or name) or _VENDOR_PREFIX.match(name) or name in unprefixed
    )
