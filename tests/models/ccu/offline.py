"""Builds kernels with no simulator, for tests of what they translate to."""

from ascend_hdl.config.ccu import CcuConfig
from ascend_hdl.formats.ccu import decode
from ascend_models import ccu
from ascend_models.ccu.assembler import Assembler
from ascend_models.ccu.sync import ChannelEnd
from ascend_models.drivers.ccu.resources import Pool


def build(function, *args, peers=None, pool=None, mission=0):
    """With ``peers``, the function's first argument is a list of that many channels."""
    pool = pool or Pool(CcuConfig())
    if peers is not None:
        channels = [
            ccu.Channel(peer, ChannelEnd.allocate(pool), ChannelEnd.allocate(Pool(CcuConfig())))
            for peer in range(1, peers + 1)
        ]
        args = (channels, *args)
    return Assembler(pool, mission, token=1 << 52).assemble(lambda: function(*args))


def decoded(microcode):
    return [decode(instruction) for instruction in microcode.instructions]


def mnemonics(microcode):
    return [instruction.opcode.name for instruction in decoded(microcode)]
