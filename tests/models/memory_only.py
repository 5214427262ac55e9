"""Runs a program with no simulator, for tests of the models that need only memory."""

import mmap

import numpy as np

from ascend_hdl.formats import ffts, transport
from ascend_models import Program, acl, kernel, program
from ascend_models.run import run_program


class MemoryOnly:
    """``Hardware`` whose units are absent. It takes the commands that frame a launch, no others."""

    now = 0
    idle = True

    def advance(self, until):
        self.now, self.idle = until if self.idle else self.now + 1, True
        return []

    def send(self, pe, port, payload, ticket=0):
        if port is transport.LINKS:
            return
        framing = (ffts.Op.LAUNCH, ffts.Op.START, ffts.Op.FINISH)
        assert port is ffts.COMMAND, f"{port.path} needs the RTL"
        assert port.codec.unpack(payload).op in framing, "flags need the RTL"
        self.idle = False

    def memory_traffic(self, pe):
        return 0

    def map(self, pe, address, size, in_core=False):
        no_reserve = getattr(mmap, "MAP_NORESERVE", 0x4000)
        return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | no_reserve), np.uint8)

    def allow_lead(self, cycles):
        pass

    def subscribe(self, port):
        pass

    def unmap(self, pe, address):
        pass

    def watch(self, pe, address, size):
        pass


def run(main, **options):
    target = main if isinstance(main, Program) else program(chip="910B1")(main)
    return run_program(MemoryOnly(), target, target.settings(**options))


def run_kernel(body, blocks=1, ratio=(0, 1), words=256, **options):
    """Launch ``body(data)`` on zeroed int32 words. The host returns those words."""

    def main():
        data = acl.malloc(4 * words).cast(np.int32)
        acl.write(data, np.zeros(words, np.int32))
        kernel(ratio=ratio)(body)[blocks](data)
        acl.synchronize_device()
        return acl.read(data, words)

    return run(main, **options)


def kinds(outcome):
    return [finding.kind for finding in outcome.findings]
