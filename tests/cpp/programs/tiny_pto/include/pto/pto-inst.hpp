// A stand-in for a checkout of PTO. It has the same files where ascend-cosim replaces or includes
// one, and the same traps for a compiler other than the vendor's.
#pragma once

#include <pto/common/pto_instr_impl.hpp>

namespace pto {

template <typename Tile, typename Global>
PTO_INTERNAL void TABS(Tile& tile, Global&) {
    TABS_IMPL(tile);
}

// With `waits` off, the store can start before the load has ended.
template <typename Global, typename Tile>
PTO_INTERNAL void TPUT(Global& dst, Global& src, Tile& tile, bool waits) {
    TLOAD_IMPL(tile, src);
    if (waits) {
        pipe_barrier(PIPE_ALL);
    }
    TSTORE_IMPL<Tile, Global, AtomicType::AtomicAdd>(dst, tile);
}

}  // namespace pto
