// Order among the pipes of a core, and among cores.
#pragma once

#include "cosim/call.h"

__aicore__ inline void pipe_barrier(pipe_t pipe) { cosim::tell("cce.pipe_barrier", {pipe}); }

__aicore__ inline void set_flag(pipe_t source, pipe_t target, uint64_t event) {
    cosim::tell("cce.set_flag", {source, target, event});
}

__aicore__ inline void wait_flag(pipe_t source, pipe_t target, uint64_t event) {
    cosim::tell("cce.wait_flag", {source, target, event});
}

__aicore__ inline void set_ffts_base_addr(uint64_t address) {
    cosim::tell("cce.set_ffts_base_addr", {address});
}

__aicore__ inline void ffts_cross_core_sync(pipe_t pipe, uint64_t message) {
    cosim::tell("cce.ffts_cross_core_sync", {pipe, message});
}

__aicore__ inline void wait_flag_dev(int64_t flag) {
    cosim::tell("intrinsics.wait_flag_dev", {PIPE_S, flag});
}

#if __NPU_ARCH__ == 3510

__aicore__ inline void wait_flag_dev(pipe_t pipe, int64_t flag) {
    cosim::tell("intrinsics.wait_flag_dev", {pipe, flag});
}

__aicore__ inline void set_intra_block(pipe_t pipe, uint64_t flag) {
    cosim::tell("cce.set_intra_block", {pipe, flag});
}

__aicore__ inline void wait_intra_block(pipe_t pipe, uint64_t flag) {
    cosim::tell("cce.wait_intra_block", {pipe, flag});
}

#endif
