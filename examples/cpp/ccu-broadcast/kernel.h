#pragma once

#include <ccu/ccu_launch.h>

constexpr uint32_t kBlockBytes = 4096, kEngines = 4;

// What shapes the kernel's code. It is fixed when the kernel is registered.
struct BroadcastArg {
    ChannelHandle channels[15];  // To each other rank, in order.
    uint32_t channelCount;
    uint32_t rank, root;
};

// Launch it with the buffer, its token, size / (kEngines * kBlockBytes), and the remainder.
CcuResult Broadcast(CcuKernelArg argument);
