// Which core this is, the time, and what it prints.
#pragma once

#include "cosim/call.h"

namespace cosim {

struct Identity {
    int64_t block, blocks, subblock, subblocks;
};

}  // namespace cosim

extern "C" __aicore__ int64_t __cosim_identity(size_t offset);
extern "C" __aicore__ void __cosim_print(const char* format, const cosim::Word* words,
                                         size_t count);

__aicore__ inline int64_t get_block_idx() {
    return __cosim_identity(offsetof(cosim::Identity, block));
}
__aicore__ inline int64_t get_block_num() {
    return __cosim_identity(offsetof(cosim::Identity, blocks));
}
__aicore__ inline int64_t get_subblockid() {
    return __cosim_identity(offsetof(cosim::Identity, subblock));
}
__aicore__ inline int64_t get_subblockdim() {
    return __cosim_identity(offsetof(cosim::Identity, subblocks));
}
__aicore__ inline int64_t get_sys_cnt() { return cosim::ask<int64_t>("cce.get_system_cycle"); }

namespace cosim {

// Stands for one of the vendor's built-in variables.
template <size_t Offset>
struct BuiltinVariable {
    __aicore__ operator int64_t() const { return __cosim_identity(Offset); }
};

}  // namespace cosim

constexpr cosim::BuiltinVariable<offsetof(cosim::Identity, block)> block_idx;
constexpr cosim::BuiltinVariable<offsetof(cosim::Identity, blocks)> block_num;

[[noreturn]] __aicore__ inline void trap() { __builtin_trap(); }

// The format is C's, but an argument's own type decides its width.
template <typename... Arguments>
__aicore__ inline int printf(const char* format, Arguments... arguments) {
    const std::initializer_list<cosim::Value> values = {arguments...};
    __cosim_print(format, values.begin(), values.size());
    return 0;
}
