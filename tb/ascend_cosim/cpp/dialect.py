"""Edits preprocessed text, so that clang's CUDA mode understands the vendor's keywords.

CUDA mode gives ``<<<...>>>``, kernel templates, and a host and a device function of one name. No
edit adds or removes a line.
"""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ascend_models.frontends.cpp.addresses import ADDRESS_SPACES

__all__ = [
    "KERNEL_MARK",
    "KEYWORD_MACROS",
    "RATIO_MARK",
    "for_clang",
    "has_device_code",
    "parts_by_file",
    "without_builtins",
]

KERNEL_MARK, RATIO_MARK = "cosim.kernel", "cosim.ratio"

KEYWORD_MACROS = (
    "-D__aicore__=__attribute__((device))",
    "-D__host_aicore__=__attribute__((host, device))",
    f'-D__global__=__attribute__((global, annotate("{KERNEL_MARK}")))',
    # As an address space it would keep host pointers, literals and struct copies from converting.
    "-D__gm__=",
    *(f"-D{name}=__attribute__((address_space({n})))" for name, n in ADDRESS_SPACES.items()),
)

# A macro from a system header puts line markers in the middle of what it expands to.
_GAP = rb"(?:\s|^#.*$)*"
_TOKENS = re.compile(
    rb"""
    ^\#.*$
    | R"(?P<fence>[^\s()\\]{0,16})\((?s:.*?)\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*"
    | (?<![0-9A-Fa-f])'(?:\\.|[^'\\\n])+'
    | (?P<end>[;{}])
    | (?P<kernel>__global__\b)
    | (?P<device>__aicore__\b | \[\s*aicore\s*\](?=GAP[\w~\[{:]))
    | (?P<both>\[\s*(?:host\s*,\s*aicore|aicore\s*,\s*host)\s*\])
    | (?P<local>\[\[\s*block_local\s*\]\])
    | \[\[GAP bisheng::core_ratio\s*\((?P<ratio>[^\]]*)\)GAP\]\]
    | (?P<listed_ratio>bisheng::core_ratio\s*\()
    | (?P<record>\bsection\s*\((?=GAP"\.ascend\.meta\.))
    | __attribute__\s*\(\s*\((?:[\w\s]+,)*\s*(?P<core>ai[cv])\b
    """.replace(b"GAP", _GAP.replace(b"#", rb"\#")),
    re.VERBOSE | re.MULTILINE,
)
_DEVICE_WORDS = re.compile(rb"aicore|__global__")
_ESCAPE = re.compile(rb"\\\\|\\([23][0-7]{2})")
_LINE_MARKER = re.compile(rb'^# \d+ "(.*)"[ \d]*$', re.MULTILINE)


def parts_by_file(text: bytes) -> Iterator[tuple[Path, bytes]]:
    """The text between the preprocessor's line markers, each part with the file that it is from."""
    _, *pieces = _LINE_MARKER.split(text)
    paths = {name: Path(os.fsdecode(codecs.escape_decode(name)[0])) for name in set(pieces[::2])}
    return ((paths[name], part) for name, part in zip(pieces[::2], pieces[1::2], strict=True))


def has_device_code(text: bytes) -> bool:
    return _DEVICE_WORDS.search(text) is not None


def without_builtins(text: bytes) -> bytes:
    """For a file with no device code, where a ``block_num`` of the host's own is ordinary C++."""
    return text.replace(b"using namespace cosim::builtins;", b"", 1)


def _unescaped(marker: re.Match[bytes]) -> bytes:
    """clang writes a path's non-ASCII bytes in octal, and then refuses to read that back."""
    return _ESCAPE.sub(lambda each: bytes([int(each[1], 8)]) if each[1] else each[0], marker[0])


def for_clang(text: bytes) -> bytes:
    text = _LINE_MARKER.sub(_unescaped, text)
    edits: list[tuple[int, int, bytes]] = []
    devices: list[re.Match[bytes]] = []
    is_kernel = False
    for token in _TOKENS.finditer(text):
        match token.lastgroup:
            case "end":
                # clang refuses a function that is both a kernel and a device function.
                spelling = b"" if is_kernel else b" __aicore__ "
                edits += [
                    (*each.span(), spelling) for each in devices if is_kernel or each[0][:1] == b"["
                ]
                devices, is_kernel = [], False
            case "kernel":
                is_kernel = True
            case "device":
                devices.append(token)
            case "both":
                edits.append((*token.span(), b" __host_aicore__ "))
            case "local":
                edits.append(
                    (*token.span(), b'__attribute__((device, section("cosim_block_local")))')
                )
            case "ratio":
                mark = b'__attribute__((annotate("%s", ' % RATIO_MARK.encode()
                edits.append((token.start(), token.start("ratio"), mark))
                edits.append((token.end("ratio"), token.end(), b")))"))
            case "listed_ratio":
                edits.append((*token.span(), b'clang::annotate("%s", ' % RATIO_MARK.encode()))
            case "record":  # Only a variable of the device's reaches the IR.
                edits.append((*token.span(), b"device, section("))
            case "core":
                ratio = b"0, 1" if token["core"] == b"aiv" else b"1, 0"
                mark = b'annotate("%s", %s)' % (RATIO_MARK.encode(), ratio)
                edits.append((*token.span("core"), mark))
    pieces: list[bytes] = []
    done = 0
    for start, end, replacement in sorted(edits):
        _, newline, later_lines = text[start:end].partition(b"\n")
        kept = re.sub(rb"(?m)^(?!#).*$", b"", later_lines)
        pieces += (text[done:start], replacement, newline, kept)
        done = end
    return b"".join([*pieces, text[done:]])
