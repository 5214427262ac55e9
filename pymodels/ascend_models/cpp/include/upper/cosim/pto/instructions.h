// The instructions on one tile's worth of data.
#pragma once

#include "cosim/pto/global_tensor.h"
#include "cosim/pto/tile.h"
// It needs the types above.
#include "cosim/pto/operands.h"

namespace pto {

template <typename TileData, typename GlobalData>
__aicore__ inline RecordEvent TLOAD(TileData& dst, GlobalData& src) {
    cosim::tiles::load(dst, src);
    return {};
}

template <typename TileData, typename GlobalData, AtomicType Atomic = AtomicType::AtomicNone>
__aicore__ inline RecordEvent TSTORE(GlobalData& dst, TileData& src) {
    cosim::tiles::store(dst, src, Atomic);
    return {};
}

#define COSIM_COMBINE(NAME, CALL)                                    \
    template <typename Dst, typename Src0, typename Src1>            \
    __aicore__ inline RecordEvent NAME(Dst& dst, Src0& a, Src1& b) { \
        cosim::tiles::combine(CALL, dst, a, b);                      \
        return {};                                                   \
    }
COSIM_COMBINE(TADD, "tadd")
COSIM_COMBINE(TMAX, "tmax")
COSIM_COMBINE(TMIN, "tmin")
#undef COSIM_COMBINE

}  // namespace pto
