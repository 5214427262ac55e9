// What the headers and the runtime agree on. frontends/cpp/wire.py and addresses.py read it.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace cosim {

enum class Kind : char {
    none = 'n',
    integer = 'q',
    natural = 'Q',
    real = 'd',
    pointer = 'p',
    bytes = 'b',
    text = 's',
    tuple = 't',
};

struct Word {
    Kind kind;
    char element = 0;            // Of a pointer.
    uint64_t bits = 0;           // The number or the address, or else the size of `data`.
    const void* data = nullptr;  // For bytes, text and a tuple.
};

// A device address has 48 bits. The 16 above them say which allocation or buffer it came from.
constexpr int kTagShift = 48;
constexpr uint64_t kDeviceStart = 0x1100'0000'0000, kDeviceEnd = 0x1800'0000'0000;

// Offset 0 of a core's buffer lies in the middle of its tag's range, so that an offset below 0
// is still known for what it is. The low bits of the tag are the buffer's address space.
constexpr uint64_t buffer_base(uint64_t space) {
    return (0xFFF0 + space) << kTagShift | 1ULL << 47;
}
constexpr uint64_t kUb = buffer_base(1), kL1 = buffer_base(2), kL0c = buffer_base(3);

}  // namespace cosim
