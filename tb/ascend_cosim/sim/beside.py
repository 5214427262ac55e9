"""Writes the SystemVerilog that runs a reference beside a unit, on the unit's own inputs.

While the two keep the same time, the reference sees just what the unit sees. If it falls behind,
it gets each input in its turn: once it has made all the transactions that the unit had made by
then. So neither is given an answer before it has asked, and latency alone is no difference. What
each puts out goes to Python, where ``differences`` compares it.
"""

from amaranth import Shape

from . import verilog
from .streams import Stream, streams_of
from .units import Unit

__all__ = ["beside", "reference_name"]


def reference_name(unit: Unit) -> str:
    return f"{unit.module}_reference"


def beside(unit: Unit, first_channel: int) -> list[str]:
    """A scope for the unit's island, which drives ``<domain>_reference_busy`` for each domain.

    Stream n reports on ``first_channel + 2n`` for the unit, and on the next for the reference.
    Where the same scope serves die 1 too, that has the channels which follow.
    """
    streams, clock = streams_of(unit.block), unit.nets["clk"]
    own = {pin for each in streams for pin in (*each.moves, each.payload)}
    own |= {pin.name for pin in unit.pins if not pin.is_input}
    lines = [f"wire [{len(p.value) - 1}:0] our_{p.name};" for p in unit.pins if p.name in own]
    lines += [
        "reg [63:0] now = 0;",
        f"always @(posedge {clock}) now <= rst ? 0 : now + 1;",
        f"wire [63:0] oldest_{len(streams)} = ~64'd0;",
        "wire [63:0] oldest;",
    ]
    waiting = []
    for number, stream in reversed(list(enumerate(streams))):
        channel = f"{first_channel + 2 * number} + {2 * len(streams)} * die"
        lines += _follow(unit, stream, number, channel)
        waiting.append(f"behind_{number} & our_{stream.valid}")
    lines.append("assign oldest = oldest_0;")
    for inner, domain in unit.domains.items():
        causes = ["our_busy", *waiting] if inner == "sync" else [f"our_{inner}_busy"]
        lines.append(f"assign {domain}_reference_busy = {' | '.join(causes)};")
    nets = {pin: f"our_{pin}" if pin in own else net for pin, net in unit.nets.items()}
    lines.append(verilog.instance_of(reference_name(unit), "reference", nets))
    return [f"if (1) begin : beside_{unit.instance}", *(f"  {line}" for line in lines), "end"]


def _follow(unit: Unit, stream: Stream, n: int, channel: str) -> list[str]:
    net, edge = unit.nets, f"always @(posedge {unit.nets['clk']})"
    led = " && ".join(net[pin] for pin in stream.moves)
    followed = " && ".join(f"our_{pin}" for pin in stream.moves)
    valid, payload = net[stream.valid], net[stream.payload] if stream.payload else "1'b0"
    kept = stream.is_input and stream.payload
    bits, stored = (Shape.cast(stream.shape).width, payload) if kept else (1, "1'b0")
    lines = [
        f"wire behind_{n}, ahead_{n};",
        f"wire [63:0] since_{n};",
        f"wire [{bits - 1}:0] missed_{n};",
        f"cosim_follower #({bits}) follower_{n} ({net['clk']}, rst, now, {led}, {stored}, "
        f"{followed}, behind_{n}, ahead_{n}, since_{n}, missed_{n});",
        f"wire [63:0] oldest_{n} = since_{n} < oldest_{n + 1} ? since_{n} : oldest_{n + 1};",
        f"reg stalled_{n} = 0;",
    ]
    if stream.is_input:
        in_turn = f"behind_{n} ? since_{n} == oldest : !ahead_{n} && {valid} && &oldest"
        lines += [
            f"{edge} stalled_{n} <= !rst && our_{stream.valid} && !({followed});",
            f"assign our_{stream.valid} = stalled_{n} || ({in_turn});",
        ]
        if stream.payload:
            lines.append(f"assign our_{stream.payload} = behind_{n} ? missed_{n} : {payload};")
        return lines
    if stream.ready:  # A neighbour may be ready only for an offer, and the unit makes none.
        lines += [
            f"{edge} stalled_{n} <= !rst && our_{stream.valid} && !({followed}) && !{valid};",
            f"assign our_{stream.ready} = behind_{n} || stalled_{n} || {net[stream.ready]};",
        ]
    ours = f"our_{stream.payload}" if stream.payload else "1'b0"
    return [
        *lines,
        f"{edge} if (!rst && {led}) `COSIM(put)(pe, {channel}, {payload});",
        f"{edge} if (!rst && {followed}) `COSIM(put)(pe, {channel} + 1, {ours});",
    ]
