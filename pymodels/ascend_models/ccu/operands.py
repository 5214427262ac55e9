"""What a kernel computes with: registers, events and buffers, and the only arithmetic, addition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar, overload

from ascend_hdl.formats.ccu import BUFFER_BYTES, BUFFER_DIE_BIT, Opcode

from ..drivers.ccu.resources import Resource
from ..engine.pointer import Pointer
from .assembler import ALL_BITS, Assembler, BlockKind, BuildError, current, whole

__all__ = [
    "Address",
    "Array",
    "Buffer",
    "Condition",
    "Event",
    "Immediate",
    "LocalAddr",
    "RemoteAddr",
    "Variable",
    "bit_mask",
    "expect",
    "immediate",
    "load_arg",
    "load_args",
    "xn_of",
]

MAX_WORD = (1 << 64) - 1
MAX_ARGS = 3072

T = TypeVar("T")
Immediate = int | Pointer


def immediate(value: object, name: str = "a value") -> int:
    """A 64-bit word. A negative number is its two's complement, so adding it subtracts."""
    if isinstance(value, Pointer):
        return value.address
    return whole(name, value, -(1 << 63), MAX_WORD) & MAX_WORD


def bit_mask(mask: int) -> int:
    return whole("a mask has 16 bits, so it", mask, 0, ALL_BITS)


def expect(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise BuildError(f"{name} must be a ccu.{kind.__name__}, not {type(value).__name__}")
    return value


class _Handle:
    """One id. Making a handle allocates it, and nothing is freed."""

    __slots__ = ("_id", "_limit", "_owner")
    resource: ClassVar[Resource]

    def __init__(self) -> None:
        assembler = current()
        ids = assembler.take(self.resource)
        self._hold(ids.start, ids, assembler)

    @classmethod
    def bind(cls, number: int, ids: range, owner: Assembler | None) -> Self:
        """A handle for an id that is allocated already, among ``ids``."""
        handle = cls.__new__(cls)
        cls._hold(handle, number, ids, owner)
        return handle

    def _hold(self, number: int, ids: range, owner: Assembler | None) -> None:
        self._id, self._limit, self._owner = number, ids.stop, owner

    @property
    def id(self) -> int:
        """The physical id, for the kernel that is being built."""
        assembler = current()
        if self._owner not in (None, assembler):
            raise BuildError(f"this {type(self).__name__} belongs to another kernel")
        headroom, room = assembler.block.headroom, self._limit - 1 - self._id
        headroom[self.resource] = min(headroom.get(self.resource, room), room)
        return self._id

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._id}>"


class Event(_Handle):
    """16 flags (a CKE). Transfers set them, and ``event_wait`` takes them."""

    __slots__ = ()
    resource = Resource.CKE


class Buffer(_Handle):
    """4096 bytes inside the CCU (an MS)."""

    __slots__ = ()
    resource = Resource.BUFFER

    @property
    def id(self) -> int:
        return super().id | current().pool.die << BUFFER_DIE_BIT

    @property
    def bytes_ahead(self) -> int:
        """The size of this buffer and of those after it in its Array."""
        return (self._limit - self._id) * BUFFER_BYTES


@dataclass(frozen=True, eq=False)
class Condition:
    """``variable == value`` or ``variable != value``, to be tested when the kernel runs."""

    variable: "Variable"
    value: int
    equal: bool

    def __bool__(self) -> NoReturn:
        raise BuildError(
            "a Variable has no value while the kernel is built: "
            "use `with ccu.if_(...)` or `with ccu.while_(...)`"
        )


class _Arithmetic:
    """Addition gives a ``Sum``, and every other operator an explanation."""

    __slots__ = ()

    def __add__(self, other: "Term") -> "Sum":
        return Sum(self, other)

    __radd__ = __add__

    def _unsupported(self, *_: object) -> NoReturn:
        raise BuildError(
            "a V1 CCU can only add, and compare with == or != to a number: "
            "work this out on the host and pass it as an argument"
        )

    __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __truediv__ = __mod__ = _unsupported
    __and__ = __or__ = __xor__ = __invert__ = __neg__ = __lshift__ = __rshift__ = _unsupported
    __lt__ = __le__ = __gt__ = __ge__ = __bool__ = _unsupported


Term = _Arithmetic | Immediate


@dataclass(frozen=True, eq=False)
class Sum(_Arithmetic):
    """An addition that has not been given a destination yet. It reads its terms when it is."""

    left: Term
    right: Term

    @property
    def is_address(self) -> bool:
        return _is_address(self.left) or _is_address(self.right)


def _is_address(term: Term) -> bool:
    return isinstance(term, Address) or (isinstance(term, Sum) and term.is_address)


class Variable(_Handle, _Arithmetic):
    """A 64-bit register (an XN). ``v.set(x)`` and ``v += x`` emit one instruction each."""

    __slots__ = ()
    resource = Resource.XN

    def __init__(self, value: Term | None = None) -> None:
        super().__init__()
        if value is not None:
            self.set(value)

    def set(self, value: Term) -> None:
        """Assign a number, a variable or a sum of those."""
        assembler = current()
        assembler.hazards.written(self.id)
        if not isinstance(value, _Arithmetic):
            assembler.emit(Opcode.LoadImdToXn, xnId=self.id, immediate=immediate(value))
            return
        if isinstance(value, Sum):
            left, right = xn_of(value.left), xn_of(value.right)
        else:
            # While a loop runs, the zero register holds its group's engine number.
            in_loop = assembler.block.kind is BlockKind.LOOP
            left, right = xn_of(value), assembler.constant(0) if in_loop else assembler.zero_xn
            (assembler.block.moves.append if in_loop else assembler.hazards.move)(assembler.here())
        assembler.emit(Opcode.LoadXX, xdId=self.id, xmId=left, xnId=right)

    def __iadd__(self, other: Term) -> Self:  # type: ignore[override]
        self.set(self + other)
        return self

    def __eq__(self, value: object) -> Condition:  # type: ignore[override]
        return Condition(self, immediate(value, "what a Variable is compared to"), equal=True)

    def __ne__(self, value: object) -> Condition:  # type: ignore[override]
        return Condition(self, immediate(value, "what a Variable is compared to"), equal=False)

    __hash__ = _Handle.__hash__


def xn_of(term: Term) -> int:
    """An XN that holds ``term``."""
    if _is_address(term):
        raise BuildError("an Address cannot be read back: a Variable or a number is needed here")
    if isinstance(term, Variable):
        return term.id
    if isinstance(term, Sum):
        return Variable(term).id
    return current().constant(immediate(term))


class Address(_Handle, _Arithmetic):
    """A 64-bit address register (a GSA). It can be set and added to, but not compared."""

    __slots__ = ()
    resource = Resource.GSA

    def __init__(self, value: Term | None = None) -> None:
        super().__init__()
        if value is not None:
            self.set(value)

    def set(self, value: Term) -> None:
        """Assign a number, a pointer, a variable, an address or a sum of those."""
        assembler = current()
        if not isinstance(value, _Arithmetic):
            assembler.emit(Opcode.LoadImdToGSA, gsaId=self.id, immediate=immediate(value))
        elif isinstance(value, Address):
            assembler.emit(
                Opcode.LoadGSAGSA, gsAdId=self.id, gsAmId=value.id, gsAnId=assembler.zero_gsa
            )
        elif isinstance(value, Sum) and value.is_address:
            base, other = sorted((value.left, value.right), key=_is_address, reverse=True)
            if _is_address(other):
                first, second = _gsa_of(base), _gsa_of(other)
                assembler.emit(Opcode.LoadGSAGSA, gsAdId=self.id, gsAmId=first, gsAnId=second)
            else:
                first, second = _gsa_of(base), xn_of(other)
                assembler.emit(Opcode.LoadGSAXn, gsAdId=self.id, gsAmId=first, xnId=second)
        else:
            xn = xn_of(value)
            assembler.emit(Opcode.LoadGSAXn, gsAdId=self.id, gsAmId=assembler.zero_gsa, xnId=xn)

    def __iadd__(self, other: Term) -> Self:  # type: ignore[override]
        self.set(self + other)
        return self


def _gsa_of(term: Term) -> int:
    return (term if isinstance(term, Address) else Address(term)).id


class _Memory:
    """An address with its token. Assigning to either attribute emits a move."""

    __slots__ = ("_addr", "_token")

    def __init__(self, addr: Term | None = None, token: Term | None = None) -> None:
        self._addr, self._token = Address(addr), Variable(token)

    @property
    def addr(self) -> Address:
        return self._addr

    @addr.setter
    def addr(self, value: Term) -> None:
        if value is not self._addr:  # `x.addr += v` has done its work already.
            self._addr.set(value)

    @property
    def token(self) -> Variable:
        return self._token

    @token.setter
    def token(self, value: Term) -> None:
        if value is not self._token:
            self._token.set(value)

    def set(self, other: Self) -> None:
        self.addr, self.token = other.addr, other.token


class LocalAddr(_Memory):
    """A place in this PE's memory."""

    __slots__ = ()


class RemoteAddr(_Memory):
    """A place in a peer's memory, with the token that the peer gave for it."""

    __slots__ = ()


H = TypeVar("H", Variable, Event, Buffer)


class Array(Sequence[H], Generic[H]):
    """Variables, events or buffers with consecutive ids, as loop copies and ``load`` need."""

    def __init__(self, kind: type[H], count: int) -> None:
        if kind not in (Variable, Event, Buffer):
            raise BuildError(f"an Array holds ccu.Variable, ccu.Event or ccu.Buffer, not {kind!r}")
        assembler = current()
        ids = assembler.take(kind.resource, whole("an Array's length", count, 0, ALL_BITS))
        self._items: list[H] = [kind.bind(number, ids, assembler) for number in ids]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[H]:
        return iter(self._items)

    @overload
    def __getitem__(self, index: int) -> H: ...
    @overload
    def __getitem__(self, index: slice) -> list[H]: ...
    def __getitem__(self, index: Any) -> H | list[H]:
        if not isinstance(index, slice):
            whole("the index", index, -len(self), len(self) - 1)
        item: H | list[H] = self._items[index]
        return item

    def __setitem__(self, index: int, value: Term) -> None:
        variable = expect("what is assigned to", self[index], Variable)
        if value is not variable:
            variable.set(value)


def load_arg(variable: Variable, arg_id: int) -> None:
    """Load launch argument ``arg_id`` into ``variable``, before the kernel's first statement."""
    xn = expect("variable", variable, Variable).id
    current().load_arg(xn, whole("arg_id", arg_id, 0, MAX_ARGS - 1))


def load_args(count: int) -> list[Variable]:
    """New variables that hold the next ``count`` launch arguments."""
    variables = [Variable() for _ in range(whole("count", count, 0, MAX_ARGS))]
    for variable in variables:
        load_arg(variable, current().next_arg)
    return variables
