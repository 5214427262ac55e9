// The root reads each block of its buffer once, and writes it to every peer from inside the CCU.
#include "kernel.h"

#include <ccu/ccu_primitives.hpp>
#include <vector>

using namespace AscendC::ccu;

namespace {

constexpr uint32_t kAddressSlot = 0, kTokenSlot = 1;
constexpr uint16_t kAddressSent = 1, kTokenSent = 2, kDelivered = 4;
constexpr uint64_t kRoundBytes = kEngines * kBlockBytes;

// Sets bit i of `sent` for each peer i, and waits for them all.
template <typename Source>
void WriteToAll(const BroadcastArg& arg, std::vector<RemoteAddr>& peers, Source source,
                Variable size, Event sent) {
    for (uint32_t i = 0; i < arg.channelCount; i++) {
        Write(arg.channels[i], peers[i], source, size, sent, 1 << i);
    }
    EventWait(sent, (1 << arg.channelCount) - 1);
}

void Send(const BroadcastArg& arg, LocalAddr own, Variable rounds, Variable rest) {
    std::vector<RemoteAddr> peers(arg.channelCount);
    for (uint32_t i = 0; i < arg.channelCount; i++) {
        NotifyWait(arg.channels[i], 0, kAddressSent | kTokenSent);
        peers[i].addr = GetResByChannel<Variable>(arg.channels[i], kAddressSlot);
        const Variable token = GetResByChannel<Variable>(arg.channels[i], kTokenSlot);
        peers[i].token = token;  // Assigning the temporary itself would emit nothing.
    }

    // What does not fill a round comes first, and goes straight from memory.
    Array<Event> events(kEngines);
    CCU_IF(rest != 0) {
        WriteToAll(arg, peers, own, rest, events[0]);
        own.addr += rest;
        for (RemoteAddr& peer : peers) {
            peer.addr += rest;
        }
    }

    // Each engine runs a copy of the loop, with a buffer and an event of its own.
    Array<CcuBuffer> buffers(kEngines);
    CCU_IF(rounds != 0) {
        Variable block, word;
        block = kBlockBytes;
        word = kRoundBytes << 13;  // A loop's word has its stride above its count.
        word += rounds;
        Func body([&] {
            LocalCopy(buffers[0], own, block, events[0]);
            EventWait(events[0]);
            WriteToAll(arg, peers, buffers[0], block, events[0]);
        });
        const LoopGroupConfig copies{kEngines - 1, 0, kBlockBytes, 1, 1};
        LoopGroup group(copies, kEngines, {Loop(word, body)});
    }

    for (uint32_t i = 0; i < arg.channelCount; i++) {
        NotifyRecord(arg.channels[i], 0, kDelivered);
    }
}

}  // namespace

CcuResult Broadcast(CcuKernelArg argument) {
    const auto& arg = *static_cast<BroadcastArg*>(argument);
    Variable buffer, token, rounds, rest;
    LoadArg(buffer, 0);
    LoadArg(token, 1);
    LoadArg(rounds, 2);
    LoadArg(rest, 3);

    if (arg.rank == arg.root) {
        LocalAddr own;
        own.addr = buffer;
        own.token = token;
        Send(arg, own, rounds, rest);
    } else {
        const ChannelHandle root = arg.channels[arg.root - (arg.root > arg.rank)];
        WriteVariableWithNotify(root, buffer, kAddressSlot, 0, kAddressSent);
        WriteVariableWithNotify(root, token, kTokenSlot, 0, kTokenSent);
        NotifyWait(root, 0, kDelivered);
    }
    return CCU_SUCCESS;
}
