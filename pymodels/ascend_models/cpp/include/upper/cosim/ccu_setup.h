// Lets a Python host register a CCU kernel that is written in C++. docs/ccu-cpp.md has an example.
//
// It needs none of the vendor's headers, so it goes with a checkout's as well as with ours.
#pragma once

#include <algorithm>
#include <iterator>
#include <vector>

#include "cosim/call.h"

namespace cosim {

// What `ccu.register(kernels.NAME, channels, **parameters)` gives the function NAME.
struct CcuSetup {
    // A parameter, which converts to any integer or enum.
    struct Number {
        uint64_t value;

        template <typename T, std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int> = 0>
        operator T() const {
            return static_cast<T>(value);
        }
    };

    uint32_t rank, size;  // The PE's number, and how many PEs there are.
    uint32_t die;         // That the kernel is being registered on.
    std::vector<uint64_t> channels;

    Number operator[](const char* name) const {
        return {ask<uint64_t>("ccu_setup.number", {text(name)})};
    }

    template <typename T = uint64_t>
    std::vector<T> list(const char* name) const {
        std::vector<uint64_t> numbers(ask<size_t>("ccu_setup.length", {text(name)}));
        ask_into(numbers.data(), 8 * numbers.size(), "ccu_setup.numbers", {text(name)});
        return {numbers.begin(), numbers.end()};
    }

    // A zeroed argument struct of HCCL's kind, with its `channels` and `channelCount` filled in.
    template <typename Argument>
    Argument with_channels() const {
        Argument argument{};
        if (channels.size() > std::size(argument.channels)) {
            refuse("the kernel's argument struct has no room for this many channels");
        }
        std::copy(channels.begin(), channels.end(), std::begin(argument.channels));
        argument.channelCount = channels.size();
        return argument;
    }
};

}  // namespace cosim
