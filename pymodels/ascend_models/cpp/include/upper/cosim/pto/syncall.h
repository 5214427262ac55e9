// SYNCALL, with the soft forms of two versions: slots (1edfacce) and a counter (3186c381).
#pragma once

#include "cosim/call.h"
#include "cosim/pto/global_tensor.h"
#include "cosim/pto/tile.h"

namespace pto {

enum class SyncAllMode : uint8_t { Hard, Soft };
enum class SyncCoreType : uint8_t { AIVOnly, AICOnly, Mix };

constexpr uint16_t SYNC_AIC_FLAG = 11, SYNC_AIV_FLAG = 12, SYNC_AIC_AIV_FLAG = 13,
                   SYNC_AIV_ONLY_ALL = 14, SYNC_FLAG_ID_MAX = 16;
constexpr int32_t SYNCALL_SOFT_SLOT_INT32 = 8, SYNCALL_SOFT_WORKSPACE_INT32 = 16;

}  // namespace pto

namespace cosim {

template <typename Tile, pto::TileType Where>
using IfTileIn = std::enable_if_t<Tile::Loc == Where, int>;

template <pto::SyncCoreType Cores>
__aicore__ inline Value core_type() {
    using Type = pto::SyncCoreType;
    return text(Cores == Type::Mix ? "mix" : Cores == Type::AICOnly ? "aic_only" : "aiv_only");
}

// Hard mode takes no notice of the workspaces.
template <pto::SyncAllMode Mode, pto::SyncCoreType Cores, typename Workspace, typename... Tiles>
__aicore__ inline void syncall(Workspace workspace, int32_t used_cores, Tiles... ub_and_l1) {
    if constexpr (Mode == pto::SyncAllMode::Hard) {
        tell("pto.syncall", {nullptr, 0, text("hard"), core_type<Cores>()});
    } else {
        static_assert(
            std::is_same_v<Workspace, __gm__ int32_t*> &&
                (is_one_of<Tiles, __ubuf__ int32_t*, __cbuf__ int32_t*, std::nullptr_t> && ...),
            "the workspaces of a soft SYNCALL hold int32_t");
#ifdef __MIX_CORE_AIV_RATIO__
        // A cube core knows the launch's ratio only if the build declares it.
        if (Cores == pto::SyncCoreType::Mix && used_cores == 0) {
#ifdef __MIX_CORE_AIC_BLOCKS__
            used_cores = __MIX_CORE_AIC_BLOCKS__ * (1 + __MIX_CORE_AIV_RATIO__);
#else
            used_cores = get_block_num() * (1 + __MIX_CORE_AIV_RATIO__);
#endif
        }
#endif
        tell("pto.syncall",
             {workspace, used_cores, text("soft"), core_type<Cores>(), ub_and_l1...});
    }
}

}  // namespace cosim

namespace pto {

template <SyncCoreType Cores = SyncCoreType::AIVOnly>
__aicore__ inline void SYNCALL() {
    cosim::syncall<SyncAllMode::Hard, Cores>(nullptr, 0);
}

// The counter form.
template <SyncAllMode Mode, SyncCoreType Cores = SyncCoreType::AIVOnly, typename Global,
          typename = typename Global::Shape>
__aicore__ inline void SYNCALL(Global& workspace, int32_t used_cores = 0) {
    cosim::syncall<Mode, Cores>(workspace.data(), used_cores);
}

// The slot forms. Each kind of core that takes part needs a tile.
template <SyncAllMode Mode, SyncCoreType Cores = SyncCoreType::AIVOnly, typename Global,
          typename Ub, cosim::IfTileIn<Ub, TileType::Vec> = 0>
__aicore__ inline void SYNCALL(Global& workspace, Ub& ub, int32_t used_cores = 0) {
    static_assert(Mode == SyncAllMode::Hard || Cores == SyncCoreType::AIVOnly,
                  "a soft SYNCALL with only a UB tile is for AIVOnly");
    cosim::syncall<Mode, Cores>(workspace.data(), used_cores, ub.data());
}

template <SyncAllMode Mode, SyncCoreType Cores = SyncCoreType::AICOnly, typename Global,
          typename L1, cosim::IfTileIn<L1, TileType::Mat> = 0>
__aicore__ inline void SYNCALL(Global& workspace, L1& l1, int32_t used_cores = 0) {
    static_assert(Cores == SyncCoreType::AICOnly, "a SYNCALL with only an L1 tile is for AICOnly");
#if __NPU_ARCH__ == 3510
    static_assert(Mode == SyncAllMode::Hard,
                  "on 950 cube cores cannot write their own slots; leave the tile out");
#endif
    cosim::syncall<Mode, Cores>(workspace.data(), used_cores, nullptr, l1.data());
}

template <SyncAllMode Mode, SyncCoreType Cores = SyncCoreType::Mix, typename Global, typename Ub,
          typename L1, cosim::IfTileIn<Ub, TileType::Vec> = 0,
          cosim::IfTileIn<L1, TileType::Mat> = 0>
__aicore__ inline void SYNCALL(Global& workspace, Ub& ub, L1& l1, int32_t used_cores = 0) {
    static_assert(Mode == SyncAllMode::Hard || Cores == SyncCoreType::Mix,
                  "a soft SYNCALL with both tiles is for Mix");
    cosim::syncall<Mode, Cores>(workspace.data(), used_cores, ub.data(), l1.data());
}

}  // namespace pto
