"""The rules of the transport, the bridge and the switch. Each checker keeps its own accounts."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, stream

from ..config import TransportConfig
from ..formats.packet import LENGTH_BITS, Header, PacketKind
from ..formats.transfer import ADDRESS_BITS, TRANSFER_ID_BITS, Operation, Status
from ..lib.fields import moves
from ..lib.queue import Queue
from ..lib.rules import checker, outstanding, promise, require
from ..lib.storage import Table

__all__ = [
    "arbiter_rules",
    "bridge_rules",
    "client_rules",
    "committer_rules",
    "packet_rules",
    "receiver_rules",
    "sender_rules",
    "splitter_rules",
    "tracker_rules",
    "writer_rules",
]

_IDS = 1 << TRANSFER_ID_BITS


@checker
def bridge_rules(m: Module, access: stream.Interface, reply: stream.Interface) -> None:
    unanswered = outstanding(m, "unanswered", 2 * _IDS, moves(access), reply.valid)
    with m.If(reply.valid):
        require(m, "reply-has-access", "the bridge answers only an access", unanswered != 0)
    promise(m, "access-answered", "the bridge answers each access", unanswered.any() & ~reply.valid)


@checker
def client_rules(m: Module, clients: Sequence[Any]) -> None:
    waiting = []
    for index, port in enumerate(clients):
        request, completion = port.request, port.completion
        # It is changed only on a handshake, since a wide register is slow to simulate.
        in_flight = Signal(_IDS, name=f"in_flight{index}")
        with m.If(moves(request) | moves(completion)):
            staying = in_flight & ~(moves(completion) << completion.payload.id)
            m.d.sync += in_flight.eq(staying | moves(request) << request.payload.id)
        with m.If(moves(request)):
            require(
                m,
                "id-is-free",
                f"client {index} uses a transfer's id again only after its completion",
                ~in_flight.bit_select(request.payload.id, 1),
            )
        with m.If(completion.valid):
            require(
                m,
                "completes-once",
                f"a transfer of client {index} completes only once, and only after its request",
                in_flight.bit_select(completion.payload.id, 1),
            )
        waiting.append(in_flight.any() | request.valid)
    moved = Cat(moves(port.completion) for port in clients).any()
    promise(m, "transfer-completes", "every transfer completes", Cat(waiting).any() & ~moved)


@checker
def splitter_rules(m: Module, config: TransportConfig, splitter: Any, rows: int) -> None:
    piece, transfer = splitter.piece, splitter.piece.transfer
    bits = {"local": ADDRESS_BITS, "remote": ADDRESS_BITS, "length": len(transfer.length)}
    unsent = Table(m, "unsent", rows, **bits)
    rest = unsent.read(piece.row)
    has_failure = Signal()
    with m.If(splitter.has_failed):
        m.d.sync += has_failure.eq(1)
    for client, port in enumerate(splitter.transfers):
        with m.If(moves(port)):
            new = port.payload
            ends = {"local": new.local.address, "remote": new.remote.address}
            unsent.write(client << TRANSFER_ID_BITS | new.id, length=new.length, **ends)
    with m.If(splitter.take):
        ends = {"local": rest.local + piece.length, "remote": rest.remote + piece.length}
        unsent.write(piece.row, length=rest.length - piece.length, **ends)
    with m.If(splitter.take & (transfer.operation != Operation.REGISTER) & ~piece.unsupported):
        is_rest = piece.length == rest.length
        require(
            m,
            "packets-tile",
            "the packets of a transfer hold each of its bytes once, unless one of them fails",
            (transfer.local.address == rest.local)
            & (transfer.remote.address == rest.remote)
            & piece.length.any()
            & (piece.length <= config.packet_bytes)
            & Mux(piece.last, is_rest | has_failure, piece.length < rest.length),
        )


@checker
def tracker_rules(
    m: Module,
    tags: int,
    rows: int,
    tracker: Any,
    retires: Value,
    retired_tag: Value,
    completes: Value,
) -> None:
    # Both counts of a row run freely, so that neither has to be cleared.
    count = range(2 * tags)
    owners = Table(m, "owners", tags, row=range(rows))
    sent = Table(m, "sent", rows, packets=count, has_last=1)
    ended = Table(m, "ended", rows, packets=count)
    in_flight = Signal(tags)
    issue, issues, tag = tracker.issues.payload, moves(tracker.issues), tracker.tag
    before = Mux(issue.first, ended.read(issue.row).packets, sent.read(issue.row).packets)
    with m.If(issues | retires):
        m.d.sync += in_flight.eq(in_flight & ~(retires << retired_tag) | issues << tag)
    with m.If(issues):
        require(m, "tag-is-free", "no two packets share a tag", ~in_flight.bit_select(tag, 1))
        owners.write(tag, row=issue.row)
        sent.write(issue.row, packets=before + 1, has_last=issue.last)

    row = owners.read(retired_tag).row
    expected, so_far = sent.read(row), ended.read(row).packets
    with m.If(retires):
        ended.write(row, packets=so_far + 1)
        require(
            m,
            "one-result",
            "a packet has one result, and only after it was sent",
            in_flight.bit_select(retired_tag, 1),
        )
        require(
            m,
            "completes-with-last",
            "a transfer completes when all its packets have their results, and no sooner",
            completes == expected.has_last & ((so_far + 1)[: len(so_far)] == expected.packets),
        )


@checker
def committer_rules(
    m: Module,
    config: TransportConfig,
    committer: Any,
    addresses: stream.Interface,
    verdicts: stream.Interface,
    beats: stream.Interface,
) -> None:
    """``addresses`` and ``verdicts`` are as a job starts, and ``beats`` as they leave."""
    bits = (4 * config.queue_depth).bit_length() + 1  # A job is one burst or two.
    asked = Signal(bits)
    answered = Signal(bits)
    m.submodules.needed = needed = Queue(bits, 2 * config.queue_depth)
    m.d.sync += [
        asked.eq(asked + addresses.valid),
        answered.eq(answered + moves(committer.memory.b)),
    ]
    m.d.comb += [
        needed.i.valid.eq(verdicts.valid),
        needed.i.payload.eq(asked + addresses.valid),
        needed.o.ready.eq(moves(committer.written)),
    ]
    with m.If(committer.written.valid):
        require(
            m,
            "visible-before-done",
            "a write is reported only after memory has answered it",
            needed.o.valid & ~(answered - needed.o.payload)[bits - 1],
        )
    with m.If(beats.ready):
        require(m, "stored-whole", "a write starts only with all its data", beats.valid)
    with m.If(addresses.valid):
        require(
            m,
            "refused-not-written",
            "nothing of a packet that was refused is written",
            verdicts.payload.status == Status.OK,
        )
    _bursts_cover_jobs(m, config, committer.jobs, addresses, verdicts.valid)


def _bursts_cover_jobs(
    m: Module, config: TransportConfig, jobs: Any, addresses: stream.Interface, ends: Value
) -> None:
    lane, extent = config.lane_bits, jobs.payload.extent
    span = data.StructLayout({"first": ADDRESS_BITS - lane, "last": ADDRESS_BITS - lane})
    m.submodules.spans = spans = Queue(span, config.queue_depth)
    m.d.comb += [
        spans.i.valid.eq(jobs.valid),
        spans.i.payload.first.eq(extent.address[lane:]),
        spans.i.payload.last.eq((extent.address + extent.length - 1)[lane:]),
        spans.o.ready.eq(ends),
    ]
    beat, last = addresses.payload.addr[lane:], spans.o.payload.last
    goes_on = Signal()
    following = Signal(len(beat))
    with m.If(addresses.valid):
        m.d.sync += [goes_on.eq(~ends), following.eq(beat + addresses.payload.len + 1)]
        require(
            m,
            "bursts-cover-packet",
            "the bursts of a write cover the beats of its packet, and no others",
            (beat == Mux(goes_on, following, spans.o.payload.first))
            & (ends == ((beat + addresses.payload.len)[: len(beat)] == last)),
        )


@checker
def writer_rules(
    m: Module, config: TransportConfig, starts: Value, extent: Any, reads_old: Value, ends: Value
) -> None:
    """It follows the newest write, which is the last to end."""
    in_flight = outstanding(m, "in_flight", config.queue_depth, starts, ends)
    start = Signal(ADDRESS_BITS)
    end = Signal(ADDRESS_BITS + 1)
    with m.If(starts):
        m.d.sync += [start.eq(extent.address), end.eq(extent.address + extent.length)]
    with m.If(starts & reads_old & (in_flight != 0)):
        require(
            m,
            "atomic-sees-writes",
            "an atomic reads its old data only after the write before it to those bytes is visible",
            (extent.address >= end) | (extent.address + extent.length <= start),
        )


@checker
def packet_rules(m: Module, config: TransportConfig, received: stream.Interface, pe: Value) -> None:
    flit = received.payload.flit
    header = Header(flit.data[: Header.size])
    left = Signal(LENGTH_BITS)
    now_left = Signal(LENGTH_BITS)
    has_payload = header.kind.matches(PacketKind.WRITE, PacketKind.COMPARE_SWAP, PacketKind.DATA)
    flits = Mux(has_payload, (header.length + config.data_bytes - 1) >> config.lane_bits, 0)
    m.d.comb += now_left.eq(Mux(left == 0, flits, left - 1))
    with m.If(moves(received)):
        m.d.sync += left.eq(now_left)
        require(
            m,
            "packet-length",
            "a packet arrives with as many flits as its header says",
            flit.last == (now_left == 0),
        )
        with m.If(left == 0):
            require(
                m,
                "packet-routed",
                "a packet reaches its destination, or else goes back to its source",
                (header.destination == pe) | (header.source == pe),
            )


@checker
def sender_rules(m: Module, credits: int, sender: Any) -> None:
    waiting = []
    for index, (link, held) in enumerate(zip(sender.tx, sender.credits, strict=True)):
        spent = outstanding(m, f"spent{index}", credits, link.valid, link.credit)
        require(
            m,
            "credits-conserved",
            "a sender spends one credit on each flit, and loses none that comes back",
            held + link.valid + spent == credits,
        )
        waiting.append(spent.any())
    returns = Cat(link.credit for link in sender.tx).any()
    promise(m, "credit-returns", "every credit comes back", Cat(waiting).any() & ~returns)


@checker
def receiver_rules(m: Module, credits: int, receiver: Any) -> None:
    link = receiver.rx
    owed = outstanding(m, "owed", credits, link.valid, link.credit)
    require(
        m,
        "credit-for-each-flit",
        "a receiver returns one credit for each flit that leaves it",
        owed == receiver.level + link.credit,
    )


@checker
def arbiter_rules(m: Module, arbiter: Any) -> None:
    in_packet = Signal()
    sender = Signal.like(arbiter.source, name="sender")
    with m.If(arbiter.valid):
        m.d.sync += [in_packet.eq(~(arbiter.ready & arbiter.last)), sender.eq(arbiter.source)]
    require(
        m,
        "whole-packets",
        "an arbiter stays with a packet from its first flit to its last",
        (arbiter.locked == in_packet) & (~in_packet | (arbiter.source == sender)),
    )
