"""One PE's copy of a compiled program: its process, and the meaning of its addresses."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property

from ...base.errors import Fault
from ...base.findings import Kind
from ...base.memory import Allocation, MemorySpace
from ...base.origin import Origin
from ...engine.world import Pe
from .addresses import Tags, buffer_offset
from .child import Child
from .executable import Executable
from .symbols import Symbols
from .wire import Signature, calls_in

__all__ = ["Binder", "Instance"]

Binder = Callable[[Signature], Callable[..., bytes]]
"""Gives the function that carries out calls of one signature, and returns their replies."""

_CORE_CONTEXTS = range(1, 129)
_NULL_PAGE = 4096
_SHMEM_RECORDS = range(0x17FF_0000_0000, 0x1800_0000_0000)
"""Where the vendor's device library looks for them."""


class Instance:
    """The host is context 0 of the process, and each running core takes one of the others."""

    def __init__(
        self,
        pe: Pe,
        executable: Executable,
        argv: Sequence[str],
        *,
        symbols: Symbols,
        tags: Tags,
        bind: Callable[["Instance"], Binder],
        buffer: Callable[[MemorySpace], Allocation],
        debugged: bool = False,
    ) -> None:
        """``buffer`` gives the UB, L1 or L0C that the running core means."""
        self._buffer = buffer
        self.pe, self.executable, self.symbols, self.tags = pe, executable, symbols, tags
        self.child = Child(argv, executable.path, f"PE {pe.number}", debugged)
        pe.world.cleanup.callback(self.child.close)
        self.dead = False
        """Whether the process has crashed or left, so that its cores cannot go on."""
        # A core must not start on the stack of the one that has just ended, which the process is
        # still standing on. So they take turns.
        self.free_contexts = deque(_CORE_CONTEXTS)
        self.bind = bind(self)
        self.vet_call: Callable[[Origin | None], None] | None = None
        """Sees where each call comes from, and may raise ``Fault``."""
        self.handlers: dict[Signature, Callable[..., bytes | None]] = {}
        (hello,) = calls_in(self.child.receive())
        self.main, _ = symbols.locate(hello.frames)
        """The first line of ``main``, if there is one."""
        stacks, stacks_size, constants, constants_size, variables, self._first_values = hello.values
        self._stacks = range(stacks, stacks + stacks_size)
        self._constants = range(constants, constants + constants_size)
        self._variables = range(variables, variables + len(self._first_values))

    def resolve(self, address: int, what: str) -> tuple[Allocation, int]:
        """What a pointer points to, and its address there. ``what`` uses it, for an error."""
        if (found := self.tags.find(self.pe, address)) is not None:
            return found
        if (place := buffer_offset(address)) is not None:
            buffer = self._buffer(place[0])
            return buffer, buffer.address + place[1]
        if address in self._variables:
            variables = self._variables_in_memory
            return variables, variables.address + address - self._variables.start
        raise Fault(f"{what} goes through {self._describe(address)}", Kind.ACCESS_FAULT)

    @cached_property
    def _variables_in_memory(self) -> Allocation:
        """A kernel's static variables are global memory, which all the PE's cores share."""
        values = self._first_values
        allocate = self.pe.device_memory.allocate
        variables = allocate(len(values), "the kernels' static variables", zeroed=True)
        variables.region.write(variables.address, values)
        return variables

    def _describe(self, address: int) -> str:
        if address < _NULL_PAGE:
            return "a null pointer"
        if address in _SHMEM_RECORDS:
            return "SHMEM's state, which exists only from aclshmemx_init_attr to aclshmem_finalize"
        if address in self._stacks:
            return "a pointer to a core's local variable, which only that core's own code can reach"
        if address in self._constants:
            return "a pointer to a constant, which only a scalar load can reach"
        return (
            "a pointer that is not to device memory. It is wild, or it is the host's own: "
            "allocate with aclrtMalloc or aclshmem_malloc"
        )
