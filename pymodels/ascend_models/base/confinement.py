"""Keeps a throwaway copy of a process from touching anything outside itself.

The copy runs the user's code on values that the real run never sees, so it must write no file,
start no process, and leave shared memory alone.
"""

import ctypes
import mmap
import os
import resource
import struct
import time
from collections.abc import Mapping
from pathlib import Path

__all__ = ["CPU_SECONDS", "SYSTEM_CALL_FILTER", "confine", "renew_cpu_time"]

CPU_SECONDS = 3
"""A copy that makes no progress for this long is ended: a made-up value can be a loop's bound."""
_SPARE_BYTES = 1 << 30

# The numbers of Linux on x86-64.
_ALLOWED = {
    "read": 0,
    "write": 1,
    "close": 3,
    "stat": 4,
    "fstat": 5,
    "lstat": 6,
    "poll": 7,
    "lseek": 8,
    "mmap": 9,
    "mprotect": 10,
    "munmap": 11,
    "brk": 12,
    "mremap": 25,
    "madvise": 28,
    "rt_sigaction": 13,
    "rt_sigprocmask": 14,
    "rt_sigreturn": 15,
    "sigaltstack": 131,
    "pread": 17,
    "writev": 20,
    "sendto": 44,
    "recvfrom": 45,
    "getdents": 217,
    "fstatat": 262,
    "getpid": 39,
    "gettid": 186,
    "getcwd": 79,
    "readlink": 89,
    "futex": 202,
    "getrandom": 318,
    "clock_gettime": 228,
    "getrlimit": 97,
    "prlimit": 302,
    "exit": 60,
    "exit_group": 231,
}
_SKIPPED = {"nanosleep": 35, "clock_nanosleep": 230}
_OPENAT, _X86_64 = 257, 0xC000003E
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _THIRD_ARGUMENT = 0, 4, 32
_ALLOW, _SUCCEED, _REFUSE = 0x7FFF0000, 0x50000, 0x50001
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _FILTER_MODE, _MAP_FIXED = 22, 38, 2, 0x10


def _filter() -> bytes:
    """A seccomp program. Each instruction is a code, the two lengths of its jump, and a value."""
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, _X86_64), (_RETURN, 0, 0, _ALLOW)]
    steps.append((_LOAD, 0, 0, _NUMBER))
    for calls, result in ((_ALLOWED, _ALLOW), (_SKIPPED, _SUCCEED)):
        for number in calls.values():
            steps += (_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, result)
    steps += (_IF_EQUAL, 0, 3, _OPENAT), (_LOAD, 0, 0, _THIRD_ARGUMENT)
    steps += (_IF_ANY_BIT, 1, 0, _WRITING), (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _REFUSE)
    return b"".join(struct.pack("=HBBI", *step) for step in steps)


SYSTEM_CALL_FILTER = _filter()

_libc = ctypes.CDLL(None)


def confine(descriptors: Mapping[int, int], cpu_seconds: int = CPU_SECONDS) -> None:
    """Each of these descriptors becomes the one that it maps to. All others lead nowhere."""
    for target, source in descriptors.items():
        os.dup2(source, target)
    nowhere = os.open(os.devnull, os.O_RDWR)
    opened = {int(each.name) for each in Path("/proc/self/fd").iterdir()}
    for descriptor in opened - {nowhere, *descriptors}:
        os.dup2(nowhere, descriptor)
    _lower(resource.RLIMIT_AS, _unshare_memory() + _SPARE_BYTES)
    renew_cpu_time(cpu_seconds)
    _lower(resource.RLIMIT_CORE, 0)
    steps = ctypes.create_string_buffer(SYSTEM_CALL_FILTER)
    program = struct.pack("HP", len(SYSTEM_CALL_FILTER) // 8, ctypes.addressof(steps))
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    _libc.prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_FILTER_MODE), program)


def renew_cpu_time(seconds: int = CPU_SECONDS) -> None:
    most = resource.getrlimit(resource.RLIMIT_CPU)[1]
    wanted = int(time.process_time()) + seconds
    limit = wanted if most == resource.RLIM_INFINITY else min(wanted, most)
    resource.setrlimit(resource.RLIMIT_CPU, (limit, most))


def _unshare_memory() -> int:
    """Put a private copy in place of each shared mapping. Returns how many bytes are mapped."""
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        if b" rw-s " in line:
            start, end = (int(each, 16) for each in line.split()[0].split(b"-"))
            content = ctypes.string_at(start, end - start)
            _libc.mmap(
                ctypes.c_void_p(start),
                ctypes.c_size_t(len(content)),
                mmap.PROT_READ | mmap.PROT_WRITE,
                mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_FIXED,
                -1,
                ctypes.c_long(0),
            )
            ctypes.memmove(start, content, len(content))
    return int(Path("/proc/self/statm").read_bytes().split()[0]) * mmap.PAGESIZE


def _lower(kind: int, limit: int) -> None:
    present = resource.getrlimit(kind)[0]
    if present == resource.RLIM_INFINITY or limit < present:
        resource.setrlimit(kind, (limit, limit))
