// This folder comes before a checkout of PTO. Here the checkout would include the code of every
// instruction, most of which needs the vector and cube units' intrinsics. So it gets its own
// synchronisation and communication, and our loads, stores and arithmetic beneath them.
#pragma once

#include <pto/common/event.hpp>
#include <pto/common/pto_tile.hpp>

#ifdef PTO_NPU_ARCH_A5
#include <pto/npu/a5/SyncAll.hpp>
#include <pto/npu/a5/TAssign.hpp>
#else
#include <pto/npu/a2a3/SyncAll.hpp>
#include <pto/npu/a2a3/TAssign.hpp>
#endif

#include "cosim/pto/operands.h"

namespace pto {

// The checkout names these in instructions that are not modelled.
struct PrefetchAsyncContext;
enum class GatherExec : uint8_t;

template <typename TileData, typename GlobalData>
__aicore__ inline void TLOAD_IMPL(TileData& dst, GlobalData& src) {
    cosim::tiles::load(dst, src);
}

template <typename TileData, typename GlobalData, AtomicType Atomic = AtomicType::AtomicNone>
__aicore__ inline void TSTORE_IMPL(GlobalData& dst, TileData& src) {
    cosim::tiles::store(dst, src, Atomic);
}

template <typename... Tiles>
__aicore__ inline void TADD_IMPL(Tiles&... tiles) {
    cosim::tiles::combine("tadd", tiles...);
}

template <typename... Tiles>
__aicore__ inline void TMAX_IMPL(Tiles&... tiles) {
    cosim::tiles::combine("tmax", tiles...);
}

template <typename... Tiles>
__aicore__ inline void TMIN_IMPL(Tiles&... tiles) {
    cosim::tiles::combine("tmin", tiles...);
}

}  // namespace pto
