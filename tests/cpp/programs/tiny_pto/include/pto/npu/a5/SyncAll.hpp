#pragma once

namespace pto {

// With `drains` off, the message is sent from a pipe that the stores are not on.
PTO_INTERNAL void SYNCALL(bool drains) {
    constexpr int kFlag = 14;
    if (drains) {
        pipe_barrier(PIPE_ALL);
    }
    ffts_cross_core_sync(PIPE_V, kFlag << 8 | 1);
    wait_flag_dev(kFlag);
}

}  // namespace pto
