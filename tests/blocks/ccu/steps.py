"""Instructions and launches that the directed tests share."""

from ascend_hdl.formats.ccu import LOOP_PARAM, OFFSET_PARAM, PARALLEL_PARAM, Opcode, encode
from ascend_hdl.formats.ccu_ports import ContextState

from .harness import VALID, PinBench, fields

TOKEN_XN, LENGTH_XN = 10, 11


def put(bench, **operands):
    common = {"rmtXnId": TOKEN_XN, "channelId": bench.channel}
    return encode(Opcode.TransLocMSToRmtMem, **common | operands)


def load(bench, **operands):
    common = {"locXnId": TOKEN_XN, "channelId": bench.loopback}
    return encode(Opcode.TransLocMemToLocMS, **common | operands)


async def started(dut):
    bench = await PinBench.start(dut)
    bench.set_registers({TOKEN_XN: VALID})
    return bench


async def states(bench):
    contexts = await bench.contexts()
    for context in contexts.values():
        assert context.state == ContextState.WAITING or fields(context, "cke mask") == (0, 0)
    return {number: context.state for number, context in contexts.items()}


async def status_of(bench, *instructions):
    bench.launch(0, 0, *instructions)
    ((_, status, *_),) = await bench.endings()
    return status


def double(xn):
    return encode(Opcode.LoadXX, xdId=xn, xmId=xn, xnId=xn)


def start_group(bench, mission, at, *body, engine=0, iterations=1, copies=1, cke_step=1):
    """Launches a group of one loop. Returns the LoopGroup's pc; the body starts 2 after it."""
    xn = 3 * mission
    words = (
        LOOP_PARAM.pack(iterNum=iterations, loopCtxId=engine),
        PARALLEL_PARAM.pack(totalLoopNum=1, repeatNum=copies - 1),
        OFFSET_PARAM.pack(ckeOffset=cke_step),
    )
    bench.set_registers(dict(enumerate(words, start=xn)))
    loop = encode(Opcode.Loop, startInstrId=at + 2, endInstrId=at + 1 + len(body), xnId=xn)
    bench.load(at + 1, loop, *body)
    group = encode(Opcode.LoopGroup, startLoopInstrId=at + 1, xnId=xn + 1, xmId=xn + 2)
    bench.launch(mission, at, group)
    return at
