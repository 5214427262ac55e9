"""Rewrites one device function, so that each access to memory goes through the runtime.

It runs before any optimisation, which would delete a poll loop or a store to UB's address 0. Only
an access that names a local variable directly is left as it is. An instruction that we do not know
is an error, since it might reach memory unseen.

The runtime is told where each local lies while its function runs, and a gap follows each. So an
access through a pointer cannot stray from one local into another, or into a return address.
"""

import re
from collections import Counter
from collections.abc import Generator, Iterator
from itertools import count

from ascend_models.frontends.cpp.addresses import buffer_base

from .ir import CALLEE, INSTRUCTION, NAME, size_of, split_operands, take_type, value_of

__all__ = ["RUNTIME_DECLARATIONS", "FunctionRewriter", "Unsupported", "fold_constant_casts"]

RUNTIME_DECLARATIONS = """
declare void @__cosim_copy(ptr, ptr, i64, i64)
declare void @__cosim_fill(ptr, i8 zeroext, i64)
declare void @__cosim_drop()
declare void @__cosim_mark_local(ptr, i64, i64)
declare void @__cosim_check_callee(ptr)
declare void @__cosim_argument(i64, ptr)
"""

# How much of a loaded value matters, as the scalar unit's ``Use`` has it.
_WHOLE, _PART, _NONE = range(3)
_GAP_BYTES = 64

_HARMLESS = {
    *("ret", "br", "switch", "unreachable", "phi", "select", "freeze", "getelementptr"),
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem"),
    *("shl", "lshr", "ashr", "and", "or", "xor"),
    *("fneg", "fadd", "fsub", "fmul", "fdiv", "frem", "icmp", "fcmp"),
    *("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
    *("ptrtoint", "ptrtoaddr", "inttoptr", "bitcast"),
    *("extractvalue", "insertvalue", "extractelement", "insertelement", "shufflevector"),
}
_ATOMICS = "a C++ atomic; use the device's own, such as st_atomic or atomicAdd"
_EXPLANATIONS = {"atomicrmw": _ATOMICS, "cmpxchg": _ATOMICS, "fence": f"{_ATOMICS}, and dsb"}
_FETCHING_ATOMIC = re.compile(
    rf"(%{NAME}) = call [^@\n]*@_Z(?:9atomic|N7AscendC9Atomic)(?:Add|Max|Min)I"
)
_INTRINSICS_THAT_TOUCH_NOTHING = re.compile(
    r"@llvm\.(lifetime|stacksave|stackrestore|invariant|objectsize|is\.constant|launder|ptrmask"
    r"|prefetch|assume|var\.annotation)"
)
_BY_VALUE = re.compile(r"(.*\bbyval\((.*)\)(?: align \d+)?) (\S+|getelementptr .*|inttoptr .*)")
_CONSTANT_CAST = re.compile(
    r"addrspacecast \(ptr(?: addrspace\((\d+)\))? (?:null|inttoptr \(i64 (-?\d+) to ptr"
    r"(?: addrspace\(\d+\))?\)) to (ptr(?: addrspace\(\d+\))?)\)"
)


class Unsupported(Exception):
    """Device code that we cannot run faithfully. The message completes "device code has"."""


def fold_constant_casts(line: str) -> str:
    """A constant's change of address space, as the instruction would be rewritten."""

    def folded(cast: re.Match[str]) -> str:
        base = buffer_base(int(cast[1])) if cast[1] and cast[3] == "ptr" else 0
        return f"inttoptr (i64 {_signed(base + int(cast[2] or 0))} to {cast[3]})"

    line = _CONSTANT_CAST.sub(folded, line)
    if "addrspacecast (" in line:
        raise Unsupported("a variable's address cast to UB or L1, which cannot hold a variable")
    return line


class FunctionRewriter:
    """Feed ``rewrite`` the lines of a body in order, and give all that it yields to ``finish``."""

    def __init__(self, body: list[str], by_value: dict[str, str]) -> None:
        """``by_value`` has the type of each parameter that points to the function's own struct."""
        text = "\n".join(body)
        self._locals = {*by_value, *re.findall(rf"(%{NAME}) = alloca ", text)}
        self._types_of_locals: dict[str, str] = {}
        # clang stores to a bit-field by loading its word, clearing the field and storing it back.
        self._cleared = set(re.findall(r"%bf\.clear\d* = and i\d+ (%bf\.load\d*),", text))
        results = _FETCHING_ATOMIC.findall(text)
        mentions = Counter(re.findall(rf"%{NAME}", text) if results else ())
        self._dropped = {each for each in results if mentions[each] == 1}
        self._numbers = count()
        self._scratch: dict[str, str] = {}
        self._debug = ""
        self._top = [self._enter(name, type_) for name, type_ in by_value.items()]

    def rewrite(self, line: str) -> Iterator[str]:
        """Raises ``Unsupported``."""
        line = fold_constant_casts(line)
        if not (match := INSTRUCTION.fullmatch(line)) or match[2] in _HARMLESS:
            yield line  # A label, a case of a switch, or debug information.
            return
        result, opcode, rest = match.groups()
        debug = re.search(r", !dbg !\d+", line)
        self._debug = debug[0] if debug else ""
        if opcode in ("load", "store") and rest.startswith("atomic "):
            raise Unsupported(_ATOMICS)
        if opcode == "load":
            yield from self._load(line, result, *split_operands(rest.removeprefix("volatile "))[:2])
        elif opcode == "store":
            yield from self._store(line, *split_operands(rest.removeprefix("volatile "))[:2])
        elif opcode == "alloca":
            yield from self._alloca(result, *split_operands(rest))
        elif opcode == "addrspacecast":
            yield from self._cast(result, split_operands(rest)[0])
        elif opcode == "call":
            if result in self._dropped:
                yield f"  call void @__cosim_drop(){self._debug}"
            yield from self._call(line)
        else:
            raise Unsupported(_EXPLANATIONS.get(opcode, f"the instruction {opcode}"))

    def finish(self, rewritten: list[str]) -> Iterator[str]:
        """The whole body: our own locals come first, and every local dies at a return."""
        yield from self._top
        for line in rewritten:
            if line.startswith("  ret "):
                for name, type_ in self._types_of_locals.items():
                    yield _mark(name, size_of(type_), False)
            yield line

    def _alloca(self, name: str, type_: str, *others: str) -> Iterator[str]:
        alignment = "".join(f", {each}" for each in others if each.startswith("align "))
        if not others or not re.match(r"i\d+ ", others[0]):
            yield f"  {name} = alloca {{ {type_}, [{_GAP_BYTES} x i8] }}{alignment}"
            yield self._enter(name, type_)
            return
        # An array whose length is known only now. Its memory stays reachable.
        end, size, padded = (self._fresh() for _ in range(3))
        yield f"  {end} = getelementptr {type_}, ptr null, {others[0]}"
        yield f"  {size} = ptrtoint ptr {end} to i64"
        yield f"  {padded} = add i64 {size}, {_GAP_BYTES}"
        yield f"  {name} = alloca i8, i64 {padded}{alignment}"
        yield _mark(name, padded, False)
        yield _mark(name, size, True)

    def _load(self, line: str, result: str, type_: str, pointer: str) -> Iterator[str]:
        if self._is_local(pointer):
            yield line
            return
        scratch = self._scratch_for(type_)
        address = yield from self._generic(pointer)
        use = _NONE if result in self._cleared else _WHOLE
        yield self._copy(scratch, address, size_of(type_), use)
        yield f"  {result} = load {type_}, ptr {scratch}{self._debug}"

    def _store(self, line: str, value: str, pointer: str) -> Iterator[str]:
        if self._is_local(pointer):
            yield line
            return
        type_ = take_type(value)[0]
        scratch = self._scratch_for(type_)
        yield f"  store {value}, ptr {scratch}{self._debug}"
        address = yield from self._generic(pointer)
        yield self._copy(address, scratch, size_of(type_), _WHOLE)

    def _cast(self, result: str, operands: str) -> Iterator[str]:
        """A plain pointer into a buffer is tagged, and one in an address space is an offset."""
        source, _, target = operands.rpartition(" to ")
        if target == "ptr":
            address = yield from self._generic(source)
            yield f"  {result} = freeze ptr {address}"
            return
        number, offset, inside, chosen = (self._fresh() for _ in range(4))
        yield f"  {number} = ptrtoint {source} to i64"
        yield f"  {offset} = sub i64 {number}, {_signed(buffer_base(_space_of(target)))}"
        yield f"  {inside} = icmp ult i64 {offset}, {1 << 47}"
        yield f"  {chosen} = select i1 {inside}, i64 {offset}, i64 {number}"
        yield f"  {result} = inttoptr i64 {chosen} to {target}"

    def _call(self, line: str) -> Iterator[str]:
        if re.search(r'\basm [a-z ]*"', line):
            if not re.search(r'\basm [a-z ]*"\s*"', line):
                raise Unsupported("inline assembly")
            yield line
            return
        if not (callee := CALLEE.search(line)):
            raise Unsupported("a call of a fixed address")
        name, arguments = callee[1], split_operands(line[callee.end() :])
        if name.startswith(("@llvm.memcpy", "@llvm.memmove")):
            target = yield from self._generic(arguments[0])
            source = yield from self._generic(arguments[1])
            yield self._copy(target, source, value_of(arguments[2]), _PART)
        elif name.startswith("@llvm.memset"):
            target = yield from self._generic(arguments[0])
            byte, size = map(value_of, arguments[1:3])
            operands = f"ptr {target}, i8 zeroext {byte}, i64 {size}"
            yield f"  call void @__cosim_fill({operands}){self._debug}"
        elif name.startswith("@llvm."):
            takes_pointer = any("ptr" in take_type(each)[0] for each in arguments)
            if takes_pointer and not _INTRINSICS_THAT_TOUCH_NOTHING.match(name):
                raise Unsupported(f"the built-in {name[1:]}")
            yield line
        else:
            if name.startswith("%"):
                yield f"  call void @__cosim_check_callee(ptr {name}){self._debug}"
            yield from self._pass_by_value(line, arguments)

    def _pass_by_value(self, line: str, arguments: list[str]) -> Iterator[str]:
        """The call itself would copy such a struct, and do so natively."""
        for argument in arguments:
            if (match := _BY_VALUE.fullmatch(argument)) and match[3] not in self._locals:
                copy = self._allocate(match[2])
                yield self._copy(copy, match[3], size_of(match[2]), _PART)
                whole = re.compile(re.escape(argument) + "(?=[,)])")
                line = whole.sub(f"{match[1]} {copy}".replace("\\", r"\\"), line, count=1)
        yield line

    def _generic(self, pointer: str) -> Generator[str, None, str]:
        """Gives the value of a plain pointer to the same place."""
        type_, value = take_type(pointer)[0], value_of(pointer)
        if type_ == "ptr":
            return value
        offset, number, address = (self._fresh() for _ in range(3))
        yield f"  {offset} = ptrtoint {type_} {value} to i64"
        yield f"  {number} = add i64 {offset}, {_signed(buffer_base(_space_of(type_)))}"
        yield f"  {address} = inttoptr i64 {number} to ptr"
        return address

    def _copy(self, target: str, source: str, size: str, use: int) -> str:
        arguments = f"ptr {target}, ptr {source}, i64 {size}, i64 {use}"
        return f"  call void @__cosim_copy({arguments}){self._debug}"

    def _is_local(self, pointer: str) -> bool:
        return pointer.removeprefix("ptr ") in self._locals

    def _scratch_for(self, type_: str) -> str:
        if type_ not in self._scratch:
            self._scratch[type_] = self._allocate(type_)
        return self._scratch[type_]

    def _allocate(self, type_: str) -> str:
        name = self._fresh()
        self._top += self._alloca(name, type_)
        return name

    def _enter(self, local: str, type_: str) -> str:
        self._types_of_locals[local] = type_
        return _mark(local, size_of(type_), True)

    def _fresh(self) -> str:
        return f"%cosim.{next(self._numbers)}"


def _mark(local: str, size: str, is_live: bool) -> str:
    return f"  call void @__cosim_mark_local(ptr {local}, i64 {size}, i64 {int(is_live)})"


def _space_of(pointer_type: str) -> int:
    return int(pointer_type.removeprefix("ptr addrspace(").removesuffix(")"))


def _signed(number: int) -> int:
    return (number + (1 << 63)) % (1 << 64) - (1 << 63)
