"""Turns the IR of one file's device pass into a module that links beside the host's.

Its symbols get the pass's name, its data goes to sections that the runtime knows, its accesses go
through the runtime, and its kernels fetch their own arguments.
"""

import re
from collections.abc import Iterator

from ascend_models.base.errors import CompileError
from ascend_models.frontends.cpp.executable import (
    CompiledKernel,
    KernelParameter,
    Ratio,
)

from .accesses import RUNTIME_DECLARATIONS, FunctionRewriter, Unsupported, fold_constant_casts
from .dialect import KERNEL_MARK, RATIO_MARK
from .ir import NAME, Metadata, split_operands, take_type
from .labels import LABEL_DECLARATIONS, pass_labels
from .tensor_tags import untag_numbers

__all__ = ["rewrite_module"]

# The runtime's own functions, and what a class with virtual functions refers to without using it.
_SHARED_WITH_THE_HOST = re.compile(
    r"llvm\.|__cosim_|__ubsan_|__cxa_pure_virtual|_ZTVN10__cxxabiv1|_Zd[la]Pv"
)
_VARIABLE = re.compile(rf"@({NAME}) = ((?:\w+(?:\(\w+\))? )*?)(global|constant) (.*)")
_FUNCTION = re.compile(rf"(define|declare) (.*?)@({NAME})\((.*)")
_SYMBOL = re.compile(rf'c"[^"]*"|@({NAME})')
_COMDAT = re.compile(rf",? comdat(\(\${NAME}\))?(?=[ ,]|$)")
_ANNOTATION = re.compile(
    rf"\{{ ptr @({NAME}), ptr @({NAME}), ptr @{NAME}, i32 \d+, ptr @?({NAME}) \}}"
)
_DECLARATION = re.compile(
    rf"\s+#dbg_declare\(ptr (%{NAME}), (!\d+), !DIExpression\((.*?)\), (!\d+)\)"
)
_BY_VALUE = re.compile(r"byval\((.*)\) (align \d+) (\S+)$")
_RATIO_CALL = re.compile(r"  call void @__cosim_ratio\(i32 \w+ (\d+), i32 \w+ (\d+)\).*")
_RECORD = re.compile(r'^@.* constant (.*), section "\.ascend\.meta\.([^"]*)"', re.MULTILINE)
_RECORDED_TYPE = re.compile(r"i16 1, i16 4 }, i32 (\d+)")
_RECORDED_RATIO = re.compile(r"i16 3, i16 4 }, i16 (\d+), i16 (\d+)")
_RATIO_OF_A_TYPE = {"2": (1, 0), "3": (0, 1)}
_NUMBERS = {
    "DW_ATE_signed": "int",
    "DW_ATE_signed_char": "int",
    "DW_ATE_float": "float",
}


def rewrite_module(text: str, unit: str, core: str) -> tuple[str, list[CompiledKernel]]:
    """``core`` is ``vector`` or ``cube``. Raises ``CompileError``."""
    module = _Module(text, unit, core)
    return "\n".join(module.lines()) + RUNTIME_DECLARATIONS + LABEL_DECLARATIONS, module.kernels


class _Module:
    def __init__(self, text: str, unit: str, core: str) -> None:
        self.kernels: list[CompiledKernel] = []
        self._text, self._unit, self._core = text, unit, core
        self._metadata = Metadata(text)
        self._marks = dict(_recorded_ratios(text)) | _marks(text)
        self._renamed = dict(self._new_names())

    def lines(self) -> Iterator[str]:
        lines = iter(self._text.split("\n"))
        for line in lines:
            if line.startswith("$") or 'section "llvm.metadata"' in line:
                continue  # Weak symbols do the work of comdats, and the marks have been read.
            if line.startswith("define "):
                yield from map(self._rename, self._function(line, list(iter(lines.__next__, "}"))))
            elif line.startswith("attributes "):
                # The vendor's libraries inline everything, which would multiply the code.
                yield line.replace(" alwaysinline ", " noinline ")
            elif line.startswith("@"):
                yield self._rename(self._variable(line))
            else:
                names_a_symbol = line.startswith("declare ") or "!DITemplateValue" in line
                yield self._rename(line) if names_a_symbol else line

    def _new_names(self) -> Iterator[tuple[str, str]]:
        for line in self._text.split("\n"):
            if function := _FUNCTION.match(line):
                name = function[3]
                unit = f".{self._unit}" if (name, KERNEL_MARK) in self._marks else ""
                suffix = f"{unit}.{self._core}"
            elif variable := _VARIABLE.match(line):
                name, is_private = variable[1], re.search("internal|private", variable[2])
                if variable[3] == "global":  # Cube and vector cores share one.
                    suffix = f".{self._unit}.device" if is_private else ".device"
                else:
                    suffix = "" if is_private else f".{self._core}"
            else:
                continue
            if suffix and not _SHARED_WITH_THE_HOST.match(name):
                yield name, f'"{name.strip(chr(34))}{suffix}"'

    def _rename(self, line: str) -> str:
        def renamed(symbol: re.Match[str]) -> str:
            return f"@{self._renamed[symbol[1]]}" if symbol[1] in self._renamed else symbol[0]

        return _SYMBOL.sub(renamed, line) if "@" in line else line

    def _variable(self, line: str) -> str:
        variable = _VARIABLE.match(line)
        try:
            if variable is None or variable[1].startswith("llvm."):
                raise Unsupported("an alias, or a variable whose constructor has to run")
            name, qualifiers, kind, rest = variable.groups()
            if "addrspace" in qualifiers or "thread_local" in qualifiers:
                raise Unsupported("a static variable in UB or L1, or a thread-local one")
            if re.search(r"\bextern", qualifiers.replace("externally_initialized", "")):
                return line
            value, *others = split_operands(fold_constant_casts(rest))
        except Unsupported as error:
            holder = re.search(r"!dbg (!\d+)", line)
            variable_node = self._metadata[holder[1]].get("var", "") if holder else ""
            raise self._refusal(variable_node, error) from None
        section = "cosim_constants" if kind == "constant" else "cosim_variables"
        if 'section "cosim_block_local"' in others:
            section = "cosim_block_local"
        if kind == "global":
            qualifiers = "weak dso_local "
        others = [each for each in others if not each.startswith(("section", "comdat"))]
        return ", ".join([f"@{name} = {qualifiers}{kind} {value}", f'section "{section}"', *others])

    def _function(self, header: str, body: list[str]) -> Iterator[str]:
        match = _FUNCTION.match(_COMDAT.sub("", header))
        assert match is not None
        _, before, name, rest = match.groups()
        before = before.replace("available_externally", "linkonce_odr")  # It was there to inline.
        parameters = split_operands(rest)
        after = rest[len(", ".join(parameters)) + 1 :]
        after = re.sub(r'( #\d+)(?: section "[^"]*")?', r'\1 section "cosim_code"', after, count=1)
        subprogram = re.search(r"!dbg (!\d+)", after)
        scope = subprogram[1] if subprogram else ""
        label, *body = untag_numbers(body)
        if (name, KERNEL_MARK) in self._marks:
            body = [*map(_as_local, parameters), *self._kernel(name, scope, body)]
            before, parameters = "dso_local void ", []
        by_value = {found[3]: found[1] for found in map(_BY_VALUE.search, parameters) if found}
        rewriter = FunctionRewriter(body, by_value)
        rewritten: list[str] = []
        for line in body:
            try:
                if _RATIO_CALL.match(line):
                    raise Unsupported("KERNEL_TASK_TYPE_DEFAULT outside a kernel's own body")
                rewritten += rewriter.rewrite(line)
            except Unsupported as error:
                location = re.search(r"!dbg (!\d+)", line)
                raise self._refusal(location[1] if location else scope, error) from None
        yield f"define {before}@{name}({', '.join(parameters)}){after}"
        yield from (label, *pass_labels(label, parameters, list(rewriter.finish(rewritten))), "}")

    def _kernel(self, name: str, scope: str, body: list[str]) -> list[str]:
        """Each parameter is fetched where it first has an address, whatever registers bore it."""
        ratio, lines, parameters = self._marks.get((name, RATIO_MARK)), [], {}
        for line in body:
            if stated := _RATIO_CALL.match(line):
                ratio = int(stated[1]), int(stated[2])
                continue
            lines.append(line)
            declared = _DECLARATION.match(line)
            variable = self._metadata[declared[2]] if declared else {}
            if declared and "arg" in variable and variable["scope"] == scope:
                if declared[3]:
                    problem = Unsupported("a kernel parameter that is not trivially copyable")
                    raise self._refusal(declared[2], problem)
                number = int(variable["arg"])
                parameters[number] = self._parameter(variable)
                fetch = f"@__cosim_argument(i64 {number}, ptr {declared[1]})"
                lines.append(f"  call void {fetch}, !dbg {declared[4]}")
        in_order = tuple(parameters[number] for number in sorted(parameters))
        title = self._metadata[scope]["name"]
        self.kernels.append(CompiledKernel(title, self._unit, name.strip('"'), ratio, in_order))
        return lines

    def _parameter(self, variable: dict[str, str]) -> KernelParameter:
        node = self._metadata[variable["type"]]
        while "baseType" in node and not re.search("pointer|reference", node.get("tag", "")):
            node = self._metadata[node["baseType"]]  # A typedef, a qualifier or an enum.
        bits = int(node.get("size", 0))
        if node["node"] == "!DIDerivedType":
            form = "pointer"
        elif node["node"] != "!DIBasicType" or bits > 64:
            form = "struct"
        elif node.get("encoding") == "DW_ATE_boolean":
            form = "bool"
        elif node["name"] == "__bf16":
            form = "bfloat16"
        else:
            form = f"{_NUMBERS.get(node.get('encoding', ''), 'uint')}{bits}"
        return KernelParameter(variable.get("name", ""), form, bits // 8)

    def _refusal(self, node: str, problem: Unsupported) -> CompileError:
        place = self._metadata.place(node)
        return CompileError(
            f"{place}: error: ascend-cosim cannot run device code that has {problem}"
        )


def _as_local(parameter: str) -> str:
    """A definition of the parameter's name, with a value that the kernel then replaces."""
    name = parameter.rpartition(" ")[2]
    if by_value := _BY_VALUE.search(parameter):
        return f"  {name} = alloca {by_value[1]}, {by_value[2]}"
    return f"  {name} = freeze {take_type(parameter)[0]} zeroinitializer"


def _recorded_ratios(text: str) -> Iterator[tuple[tuple[str, str], Ratio | None]]:
    """What a record in the section ``.ascend.meta.KERNEL`` tells the vendor's loader, as marks.

    It has entries of a type, a length and a value. Type 3 is a ratio, and type 1 a kind of kernel.
    """
    for entries, kernel in _RECORD.findall(text):
        if ratio := _RECORDED_RATIO.search(entries):
            yield (kernel, RATIO_MARK), (int(ratio[1]), int(ratio[2]))
        elif kind := _RECORDED_TYPE.search(entries):
            yield (kernel, RATIO_MARK), _RATIO_OF_A_TYPE.get(kind[1])


def _marks(text: str) -> dict[tuple[str, str], Ratio | None]:
    """The annotations that ``dialect`` put on functions, by function and mark."""
    values = dict(re.findall(rf'^@({NAME}) = (.*), section "llvm.metadata"$', text, re.MULTILINE))
    marks: dict[tuple[str, str], Ratio | None] = {}
    for function, label, arguments in _ANNOTATION.findall(
        values.get("llvm.global.annotations", "")
    ):
        mark = values[label].rpartition('c"')[2].removesuffix('\\00"')
        numbers = [int(each) for each in re.findall(r"i\d+ (-?\d+)", values.get(arguments, ""))]
        cubes, vectors, *_ = (*numbers, 0, 0)
        marks[function, mark] = (cubes, vectors) if mark == RATIO_MARK else None
    return marks
