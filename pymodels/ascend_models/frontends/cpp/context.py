"""Serves the calls of a C++ thread or core, as the process that stands for it in the models."""

import signal
import struct
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import NoReturn, cast

from ...aicore.core import AiCore
from ...base.confinement import CPU_SECONDS, SYSTEM_CALL_FILTER
from ...base.errors import Fault
from ...base.findings import Finding, Kind
from ...base.origin import Origin
from ...engine.process import Process, current
from ...engine.source import Source
from ...events import Inputs
from .ahead import USES, Ahead
from .child import ChildGone, is_traced
from .executable import CompiledKernel
from .instance import Instance
from .labels import Labels
from .output import LabelledOutput
from .suite import Suite
from .wire import LENGTH, Command, Signature, calls_in, sized

__all__ = ["MAIN_THREAD", "Context", "run_aside", "run_core"]

MAIN_THREAD = 0
_IDENTITY = struct.Struct("<4q")


class _Ended(Exception):
    """The kernel or the host has come to its proper end."""


class Context(Source):
    """Where a C++ host or core is: at the call that is being carried out for it."""

    def __init__(self, instance: Instance, number: int, process: Process) -> None:
        self.instance, self.process = instance, process
        self.output = LabelledOutput(str(process.agent))
        self.label = f"PE {process.pe.number}"
        """What stands before the lines that a host prints."""
        self._number = number
        self._is_core = isinstance(process, AiCore)
        self._origin: Origin | None = None
        self._has_run_ahead = False
        self._labels = Labels()
        self._ahead = (
            Ahead(instance, process, self._labels, self._go_to)
            if isinstance(process, AiCore)
            else None
        )
        self._last_call = ""
        self._resumption = Command.RESUME
        self._rehearsal = (0, 0)
        """The loop's repeated reads when it began, and how many more it is for."""

    def here(self) -> Origin | None:
        return self._origin

    def where_suspended(self) -> Origin | None:
        return self._origin

    def loop_state(self) -> object | None:
        if not self._is_core or self._has_run_ahead or self.instance.dead:
            return None  # A host has a heap, which we cannot compare.
        return self.instance.child.exchange(Command.STATE, self._number)

    @contextmanager
    def duplicated(self) -> Iterator[dict[int, int]]:
        """The fork talks to a twin of the PE's process."""
        child, kept = self.instance.child, self.instance.symbols.descriptors
        if self.instance.dead:
            yield {}
            return
        child.exchange(Command.TWIN, CPU_SECONDS, SYSTEM_CALL_FILTER)
        with closing(child.forked(0)) as twin:
            yield {child.descriptor: twin.descriptor} | dict(zip(kept, kept, strict=True))

    def hurry(self, reads: int) -> None:
        if self._is_core:
            self._resumption, self._rehearsal = (
                Command.REHEARSE,
                (self.process.polls.repeats, reads),
            )

    def rehearse(self, calls_so_far: int) -> bytes:
        """Gives the number of calls that the rehearsal should answer. With 0, it has done so."""
        polls, (start, reads) = self.process.polls, self._rehearsal
        if not calls_so_far:
            polls.repeats += reads
        return LENGTH.pack(reads * calls_so_far // max(polls.repeats - start, 1))

    def drops_result(self) -> bool:
        return self._last_call == "drop"

    def loaded(self, number: int) -> None:
        self._labels.loaded(number)

    def inputs(self, store: Origin) -> Inputs | int | None:
        return self._labels.of_the_call

    def debug(self, finding: Finding) -> bool:
        if not is_traced(self.instance.child.pid):
            return False
        self.instance.child.exchange(Command.TRAP, self._number)
        return True

    def serve(self, command: Command, payload: bytes) -> None:
        """Run the context to its end."""
        self.process.source, runs_a_kernel = self, command is Command.START
        try:
            while True:
                payload = self._carry_out(self._exchange(command, payload))
                if runs_a_kernel:
                    payload = self._labels.added_to(payload)
                command, self._resumption = self._resumption, Command.RESUME
        except _Ended:
            self.process.source, self.process.flagging = Source(), False
        finally:
            self.output.finish()

    def _go_to(self, origin: Origin) -> None:
        self._origin = origin

    def _exchange(self, command: Command, payload: bytes) -> bytes:
        while self.instance.dead:  # That has been reported, or it left with its kernels running.
            self.process.suspend("")
        self.instance.child.relay.speaker = self.label
        try:
            if self.instance.before_host_resumes and not self._is_core:
                self.instance.before_host_resumes()
            return self.instance.child.exchange(command, self._number, payload)
        except ChildGone as gone:
            self.instance.dead = True
            if gone.status == 0 and not self._is_core:
                self.instance.has_exited = True
                raise _Ended from None
            raise Fault(_ending(gone.status), Kind.CHECK_FAILED) from None

    def _carry_out(self, message: bytes) -> bytes:
        """Returns the reply to the last call."""
        instance, process, calls = self.instance, self.process, calls_in(message)
        reply = None
        for call in calls:
            name = call.signature.name
            if name in ("label", "pairs"):
                (self._labels.announce if name == "label" else self._labels.add_pairs)(*call.values)
                continue
            self._labels.start_call()
            if name.startswith("ahead.") and self._ahead is not None:
                reply = getattr(self._ahead, name.removeprefix("ahead."))(*call.values)
                if isinstance(reply, int):  # The calls that follow may never be made.
                    self._resumption = Command.REDO
                    return LENGTH.pack(reply)
                continue
            self._has_run_ahead = call is not calls[-1]
            self._origin, process.flagging = instance.symbols.locate(call.frames)
            if instance.vet_call is not None:
                instance.vet_call(self._origin)
            handler = instance.handlers.get(call.signature) or _handler(instance, call.signature)
            reply = handler(*call.values)
            self._last_call = name
        return reply or b""


def run_core(instance: Instance, kernel: CompiledKernel, arguments: bytes) -> None:
    """Run a kernel, as the core that is running. ``arguments`` has each one behind its size."""
    core = cast(AiCore, current())
    subblocks = 1 if core.is_cube else core.launch.vectors
    identity = _IDENTITY.pack(core.block.index, core.launch.blocks, core.subblock, subblocks)
    symbol = kernel.symbol("cube" if core.is_cube else kernel.vector_pass)
    _start(instance, symbol, identity, arguments)


def run_aside(instance: Instance, kernel: CompiledKernel) -> None:
    """Run a kernel that only tells Python things, as the running host and in no time."""
    host = current()
    source = host.source
    _start(instance, kernel.symbol("vector"), _IDENTITY.pack(0, 1, 0, 1), b"")
    host.source = source


def _start(instance: Instance, symbol: str, identity: bytes, arguments: bytes) -> None:
    number = instance.free_contexts.popleft()
    payload = identity + sized([symbol.encode()]) + arguments
    Context(instance, number, current()).serve(Command.START, payload)
    instance.free_contexts.append(number)


def _handler(instance: Instance, signature: Signature) -> Callable[..., bytes | None]:
    own = _OWN_CALLS.get(signature.name)
    handler = instance.bind(signature) if own is None else partial(own, instance)
    instance.handlers[signature] = handler
    return handler


def _load(instance: Instance, address: int, size: int, use: int) -> bytes:
    core = cast(AiCore, current())
    allocation, address = instance.resolve(address, "a load")
    return core.scalar.load(allocation, address, size, None, USES[use])


def _store(instance: Instance, address: int, data: bytes) -> None:
    allocation, address = instance.resolve(address, "a store")
    cast(AiCore, current()).scalar.store(allocation, address, data, None)


def _fill(instance: Instance, address: int, byte: int, size: int) -> None:
    allocation, start = instance.resolve(address, "a store")
    if start + size > allocation.region.end:  # Refuse a wild size before making that many bytes.
        current().check_range(allocation, start, size)
    _store(instance, address, bytes([byte]) * size)


def _print(instance: Instance, text: bytes) -> None:
    core = cast(AiCore, current())
    core.sleep(1)  # So that the cores' lines come out in the order of simulated time.
    cast(Context, core.source).output.write(text)


def _rehearse(instance: Instance, calls_so_far: int) -> bytes:
    return cast(Context, current().source).rehearse(calls_so_far)


def _end(instance: Instance) -> NoReturn:
    raise _Ended


def _exit(instance: Instance, status: int) -> NoReturn:
    if status == 0 or instance.world.state(Suite).has_failed:
        instance.has_exited = True
        raise _Ended
    _fail(instance, Kind.CHECK_FAILED.encode(), _ending(status).encode())


def _fail(instance: Instance, kind: bytes, message: bytes) -> NoReturn:
    process, found = current(), Kind(kind.decode())
    if not isinstance(process, AiCore):
        instance.dead = True
    if found is Kind.DEADLOCK:  # The others are likely to be in the same loop.
        process.scheduler.stop()
    raise Fault(message.decode(errors="replace"), found)


def _segfault(instance: Instance, suspects: bytes) -> NoReturn:
    """``suspects`` is the address that faulted, or else the registers, one of which holds it."""
    addresses, kind = memoryview(suspects).cast("Q"), Kind.CHECK_FAILED
    found = (instance.tags.find(current().pe, address) for address in addresses)
    if not isinstance(current(), AiCore) and (device := next(filter(None, found), None)):
        kind = Kind.ACCESS_FAULT
        message = (
            f"it follows a pointer to {device[0].name}, which is device memory. "
            "A host reaches that only by aclrtMemcpy and aclrtMemset"
        )
    else:
        is_null = len(addresses) == 1 and addresses[0] < 4096
        message = f"a segmentation fault, through a {'null' if is_null else 'wild'} pointer"
    _fail(instance, kind.encode(), message.encode())


def _ending(status: int) -> str:
    if status >= 0:
        return f"the program exited with status {status}"
    return f"the program was ended by signal {-status} ({signal.strsignal(-status)})"


_OWN_CALLS: dict[str, Callable[..., bytes | None]] = {
    "load": _load,
    "store": _store,
    "fill": _fill,
    "print": _print,
    "rehearse": _rehearse,
    "drop": lambda instance: None,
    "end": _end,
    "exit": _exit,
    "fail": _fail,
    "segfault": _segfault,
}
"""The calls of the runtime in ``native/``. All others come from the headers."""
