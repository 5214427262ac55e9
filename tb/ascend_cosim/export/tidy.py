"""Says outright what Yosys leaves to Verilog's rules, so that a linter has nothing to ask."""

import re
from collections import Counter

__all__ = ["tidy"]

_NAME = r"(?:\\\S+ |[A-Za-z_][\w$]*)"
_ATOM = rf"(?:\d+'s?[bdh][0-9a-fxz]+|{_NAME}(?: ?\[\d+(?::\d+)?\])?)"
_VECTOR = rf"(?:{_ATOM}|\{{ {_ATOM}(?:, {_ATOM})* \}})"
_OPERAND = rf"(?:\$signed\({_VECTOR}\)|{_VECTOR})"
_OPERATION = re.compile(
    rf"^  assign (?P<y>{_VECTOR}) = "
    rf"(?:(?P<a>{_OPERAND}) )?(?P<op>[-+*/%&|^~!<>=]+) (?P<b>{_OPERAND});$",
    re.M,
)
_DECLARATION = re.compile(rf"^  (?:wire|reg) (?:signed )?(?:\[(\d+):0\] )?({_NAME})", re.M)
_INITIAL_VALUE = re.compile(rf"^(  reg (?:signed )?(?:\[\d+:0\] )?({_NAME})) = (.*;)$", re.M)
_INSTANCE = re.compile(rf"^(  (?:{_NAME} +|\) +)\\?)(?=[\w$]+ +\($)", re.M)
_NOT_READ = re.compile(r'^  (?:wire .*|assign .*? = |  \.\S+? ?\()|".*"', re.M)
_CASE_END = re.compile(r"^( +)(casez? |  default:|endcase)", re.M)
_PART = re.compile(rf"(\d+)'s?[bdh]\w+|({_NAME})(?: ?\[(\d+)(?::(\d+))?\])?")
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
_SHIFTS = {"<<", ">>", "<<<", ">>>"}
_REDUCTIONS = {"&", "|", "^"}


def tidy(module: str) -> str:
    """One generated module, with the same behaviour."""
    widths = {name: int(top or 0) + 1 for top, name in _DECLARATION.findall(module)}
    module = _OPERATION.sub(lambda operation: _sized(operation, widths), module)
    module = _INITIAL_VALUE.sub(r"\1;\n  initial \2 = \3", module)
    # A signal inside an instance would otherwise hide the instance's own name, if they are alike.
    module = _INSTANCE.sub(r"\1u_", module)
    return _with_defaults(_naming_unused(module))


def _sized(operation: re.Match[str], widths: dict[str, int]) -> str:
    """Yosys writes one operator in each assignment, and lets Verilog extend its operands."""
    y, a, op, b = operation.group("y", "a", "op", "b")

    def width(operand: str) -> int:
        parts = _PART.findall(operand.removeprefix("$signed"))
        return sum(
            int(size) if size else int(top) - int(low or top) + 1 if top else widths[name]
            for size, name, top, low in parts
        )

    def extended(operand: str, bits: int) -> str:
        return operand if width(operand) == bits else f"{bits}'({operand})"

    if a is None and op == "!":
        return f"  assign {y} = ~| {b};"
    if a is None and op in _REDUCTIONS:
        return operation[0]
    if a is not None and op in _COMPARISONS:
        bits = max(width(a), width(b))
        return f"  assign {y} = {extended(a, bits)} {op} {extended(b, bits)};"
    if a is None:
        bits = max(width(y), width(b))
        value = f"{op} {extended(b, bits)}"
    elif op in _SHIFTS:
        bits = max(width(y), width(a))
        value = f"{extended(a, bits)} {op} {b}"
    else:
        bits = max(width(y), width(a), width(b))
        value = f"{extended(a, bits)} {op} {extended(b, bits)}"
    cut = value if bits == width(y) else f"{width(y)}'({value})"
    return f"  assign {y} = {cut};"


def _naming_unused(module: str) -> str:
    """Lint tools take ``unused`` in a name as the author's word that nothing should read it."""
    reads = Counter(re.findall(_NAME, _NOT_READ.sub("", module)))
    assigned = {
        n for y in re.findall(r"(?m)^  assign (.*?) = ", module) for n in re.findall(_NAME, y)
    }
    connected = set(re.findall(rf"(?m)^    \.{_NAME}\(({_NAME})\)", module))
    unused = {
        name
        for name in re.findall(rf"(?m)^  wire (?:\[\d+:0\] )?({_NAME});", module)
        if reads[name] == (name in connected and name not in assigned)
    }

    def renamed(token: re.Match[str]) -> str:
        if token[0] not in unused:
            return token[0]
        return f"\\unused{token[0][1:]}" if token[0].startswith("\\") else f"unused_{token[0]}"

    return re.sub(rf"\".*\"|\d+'\w+|\.?{_NAME}", renamed, module) if unused else module


def _with_defaults(module: str) -> str:
    has_default: dict[str, bool] = {}  # By the indentation of each open case.

    def completed(line: re.Match[str]) -> str:
        indent, word = line.groups()
        if word == "endcase" and not has_default[indent]:
            return f"{indent}  default: ;\n{line[0]}"
        has_default[indent] = "default" in word
        return line[0]

    return _CASE_END.sub(completed, module)
