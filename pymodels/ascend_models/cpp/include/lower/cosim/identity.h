// Which core this is, the time, and what it prints.
#pragma once

#include "cosim/call.h"

// The runtime sets these whenever another core starts to run.
extern "C" __aicore__ const int64_t __cosim_identity[4];
namespace cosim::builtins {
extern __aicore__ const int64_t block_idx __asm__("__cosim_block_idx");
extern __aicore__ const int64_t block_num __asm__("__cosim_block_num");
}  // namespace cosim::builtins

extern "C" __aicore__ void __cosim_print(const char* format, const cosim::Word* words,
                                         size_t count);

__aicore__ inline int64_t get_block_idx() { return __cosim_identity[0]; }
__aicore__ inline int64_t get_block_num() { return __cosim_identity[1]; }
__aicore__ inline int64_t get_subblockid() { return __cosim_identity[2]; }
__aicore__ inline int64_t get_subblockdim() { return __cosim_identity[3]; }
__aicore__ inline int64_t get_sys_cnt() { return cosim::ask<int64_t>("cce.get_system_cycle"); }

// The format is C's, but an argument's own type decides its width.
template <typename... Arguments>
__aicore__ inline int printf(const char* format, Arguments... arguments) {
    const std::initializer_list<cosim::Value> values = {arguments...};
    __cosim_print(format, values.begin(), values.size());
    return 0;
}
