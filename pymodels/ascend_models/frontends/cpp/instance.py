"""One process of a compiled program, and the meaning of its addresses."""

from collections import deque
from collections.abc import Callable
from copy import copy

from ...base.errors import Fault
from ...base.findings import Kind
from ...base.memory import Allocation, MemorySpace
from ...base.origin import Origin
from ...engine.process import current
from ...engine.world import Pe, World
from .addresses import Tags, buffer_offset
from .child import Child, Invocation, Started
from .executable import Executable
from .symbols import Symbols
from .wire import Signature, calls_in

__all__ = ["Binder", "Instance"]

Binder = Callable[[Signature], Callable[..., bytes]]
"""Gives the function that carries out calls of one signature, and returns their replies."""

_CORES_OF_A_PE = 128
_NULL_PAGE = 4096
_SHMEM_RECORDS = range(0x17FF_0000_0000, 0x1800_0000_0000)
"""Where the vendor's device library looks for them."""


class Instance:
    """The main thread is context 0 of the process, and each running core takes one of the next."""

    def __init__(
        self,
        world: World,
        executable: Executable,
        invocation: Invocation,
        *,
        label: str,
        pes: int,
        symbols: Symbols,
        tags: Tags,
        bind: Callable[["Instance"], Binder],
        buffer: Callable[[MemorySpace, int], Allocation],
        is_quiet: Callable[[MemorySpace, int], bool],
        debugged: bool = False,
    ) -> None:
        """``pes`` is how many it may use. ``buffer`` gives what a tag in a core's buffer names.

        That may wait for a pipe or make a finding, unless the tag ``is_quiet``.
        """
        self._is_quiet = is_quiet
        self._buffer, self._make_binder, self._cores = buffer, bind, pes * _CORES_OF_A_PE
        self.world, self.executable, self.symbols, self.tags = world, executable, symbols, tags
        self.is_forked = False
        self.vet_call: Callable[[Origin | None], None] | None = None
        """Sees where each call comes from, and may raise ``Fault``."""
        variables = {**invocation.variables, "ASCEND_COSIM_CORES": str(self._cores)}
        if debugged:
            variables["ASCEND_COSIM_DEBUGGED"] = "1"
        self._begin(Started(executable.path, invocation._replace(variables=variables), label))
        (hello,) = calls_in(self.child.receive())
        self.main, _ = symbols.locate(hello.frames)
        """The first line of ``main``, if there is one."""
        stacks, stacks_size, constants, constants_size, variables, self._first_values = hello.values
        self._stacks = range(stacks, stacks + stacks_size)
        self._constants = range(constants, constants + constants_size)
        self._variables = range(variables, variables + len(self._first_values))

    def forked(self, process_id: int) -> "Instance":
        """The copy that the process has just made of itself."""
        other = copy(self)
        other.is_forked = True
        other._begin(self.child.forked(process_id))  # noqa: SLF001 - It is of this class.
        return other

    def _begin(self, child: Child) -> None:
        self.child = child
        self.world.cleanup.callback(child.close)
        self.dead = False
        """Whether the process has crashed or left, so that its cores cannot go on."""
        self.has_exited = False
        """Whether its threads have come to their end. Its cores may still go on."""
        # A core must not start on the stack of the one that has just ended, which the process is
        # still standing on. So they take turns.
        self.free_contexts = deque(range(1, 1 + self._cores))
        self.before_host_resumes: Callable[[], None] | None = None
        self.bind = self._make_binder(self)
        self.handlers: dict[Signature, Callable[..., bytes | None]] = {}
        self._variables_by_pe: dict[Pe, Allocation] = {}

    def resolve(self, address: int, what: str) -> tuple[Allocation, int]:
        """What a pointer points to, and its address there. ``what`` uses it, for an error."""
        if (found := self.tags.find(current().pe, address)) is not None:
            return found
        if (place := buffer_offset(address)) is not None:
            buffer = self._buffer(*place[:2])
            return buffer, buffer.region.address + place[2]
        if address in self._variables:
            variables = self._variables_on(current().pe)
            return variables, variables.address + address - self._variables.start
        raise Fault(f"{what} goes through {self._describe(address)}", Kind.ACCESS_FAULT)

    def resolve_quietly(self, address: int) -> tuple[Allocation, int] | None:
        """As ``resolve``, unless that would have an effect."""
        if (place := buffer_offset(address)) is not None and not self._is_quiet(*place[:2]):
            return None
        if address in self._variables and current().pe not in self._variables_by_pe:
            return None
        return self.resolve(address, "an access")

    def _variables_on(self, pe: Pe) -> Allocation:
        """A kernel's static variables are global memory, which all the PE's cores share."""
        if pe not in self._variables_by_pe:
            values, name = self._first_values, "the kernels' static variables"
            variables = pe.device_memory.allocate(len(values), name, zeroed=True)
            variables.region.write(variables.address, values)
            self._variables_by_pe[pe] = variables
        return self._variables_by_pe[pe]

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
