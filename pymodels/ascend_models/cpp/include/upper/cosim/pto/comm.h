// PTO's communication among PEs: transfers, signals and collectives.
#pragma once

#include "cosim/pto/instructions.h"

namespace pto::comm {

enum class NotifyOp : uint8_t { AtomicAdd, Set };
enum class WaitCmp : uint8_t { EQ, NE, GT, GE, LT, LE };
enum class ReduceOp : uint8_t { Sum, Max, Min };
enum class CollEngine : uint8_t { AIV, CCU };

template <typename GlobalData>
struct ParallelGroup {
    using value_type = GlobalData;
    GlobalData* tensors = nullptr;
    int nranks = 0, rootIdx = -1;

    constexpr ParallelGroup() = default;
    constexpr ParallelGroup(GlobalData* all, int size, int root)
        : tensors(all), nranks(size), rootIdx(root) {}
    static constexpr ParallelGroup Create(GlobalData* all, int size, int root) {
        return {all, size, root};
    }

    constexpr int GetRootIdx() const { return rootIdx; }
    constexpr int GetSize() const { return nranks; }
    constexpr bool empty() const { return nranks == 0; }
    constexpr GlobalData& operator[](int rank) const { return tensors[rank]; }
};

template <typename Element, typename ShapeOf, typename StrideOf, Layout Form = Layout::ND>
using GlobalSignal = GlobalTensor<Element, ShapeOf, StrideOf, Form>;
using Signal = GlobalSignal<int32_t, Shape<1, 1, 1, 1, 1>, Stride<1, 1, 1, 1, 1>>;

template <int Rows, int Cols>
struct Signal2D : GlobalSignal<int32_t, Shape<1, 1, 1, Rows, Cols>, Stride<1, 1, 1, DYNAMIC, 1>> {
    __aicore__ Signal2D(__gm__ int32_t* start, int stride = Cols)
        : Signal2D::GlobalTensor(start, {}, stride) {}
};

}  // namespace pto::comm

namespace cosim::tiles {

template <typename Global>
__aicore__ inline void describe(pto::comm::ParallelGroup<Global>& group) {
    for (int rank = 0; rank < group.GetSize(); rank++) {
        describe(group[rank]);
    }
    tell("pto_calls.group", {group.GetRootIdx()});
}

template <typename Signals>
__aicore__ inline void describe_signals(Signals& signals) {
    static_assert(std::is_same_v<typename Signals::RawDType, int32_t>, "a signal is an int32_t");
    describe(signals);
}

struct Option {
    Value keyword, value;
};

// An instruction that works in chunks leaves its tiles with the valid shape of the last one.
template <pto::comm::CollEngine Engine = pto::comm::CollEngine::AIV, typename First,
          typename Global, typename Tile, typename... More>
__aicore__ inline pto::RecordEvent through_tiles(const char* name, Option option, First& first,
                                                 Global& tensor, Tile& tile, More&... more) {
    static_assert(Engine == pto::comm::CollEngine::AIV,
                  "ascend-cosim does not model PTO's CollEngine::CCU");
    static_assert((std::is_same_v<Tile, More> && ...), "the tiles are of one type");
    static_assert(std::is_same_v<typename Tile::DType, typename Global::RawDType> &&
                      kLayoutsMatch<Tile, Global>,
                  "the tiles have the element type and the layout of the tensors");
    describe(first);
    describe(tensor);
    Tile* const tiles[] = {&tile, &more...};
    for (Tile* each : tiles) {
        describe_for(*each, tensor);
    }
    int64_t shapes[1 + sizeof...(more)][2];
    ask_into(shapes, sizeof shapes, "pto_calls.run", {text(name), option.keyword, option.value});
    for (size_t n = 0; n <= sizeof...(more); n++) {
        tiles[n]->RowMaskInternal = shapes[n][0];
        tiles[n]->ColMaskInternal = shapes[n][1];
    }
    return {};
}

__aicore__ inline Option atomic(pto::AtomicType type) { return {text("atomic_add"), type}; }

__aicore__ inline Option reduction(pto::comm::ReduceOp op) {
    using Op = pto::comm::ReduceOp;
    return {text("op"), text(op == Op::Sum ? "sum" : op == Op::Max ? "max" : "min")};
}

}  // namespace cosim::tiles

namespace pto::comm {

template <AtomicType Atomic = AtomicType::AtomicNone, typename Dst, typename Src, typename Ub>
__aicore__ inline RecordEvent TPUT(Dst& dst, Src& src, Ub& tile) {
    return cosim::tiles::through_tiles("tput", cosim::tiles::atomic(Atomic), dst, src, tile);
}

template <typename Dst, typename Src, typename Ub>
__aicore__ inline RecordEvent TPUT(Dst& dst, Src& src, Ub& tile, AtomicType atomic) {
    return cosim::tiles::through_tiles("tput", cosim::tiles::atomic(atomic), dst, src, tile);
}

template <AtomicType Atomic = AtomicType::AtomicNone, typename Dst, typename Src, typename Ub>
__aicore__ inline RecordEvent TPUT(Dst& dst, Src& src, Ub& ping, Ub& pong) {
    return cosim::tiles::through_tiles("tput", cosim::tiles::atomic(Atomic), dst, src, ping, pong);
}

// Here and below, a second tile makes it ping-pong.
template <typename Dst, typename Src, typename Ub, typename... Pong>
__aicore__ inline RecordEvent TGET(Dst& dst, Src& src, Ub& tile, Pong&... pong) {
    static_assert(sizeof...(pong) <= 1, "TGET takes one tile or two");
    return cosim::tiles::through_tiles("tget", {}, dst, src, tile, pong...);
}

#define COSIM_COLLECTIVE(NAME, CALL)                                                          \
    template <CollEngine Engine = CollEngine::AIV, typename Group, typename Own, typename Ub, \
              typename... Pong>                                                               \
    __aicore__ inline RecordEvent NAME(Group& group, Own& own, Ub& tile, Pong&... pong) {     \
        static_assert(sizeof...(pong) <= 1, #NAME " takes one tile or two");                  \
        return cosim::tiles::through_tiles<Engine>(CALL, {}, group, own, tile, pong...);      \
    }
COSIM_COLLECTIVE(TBROADCAST, "tbroadcast")
COSIM_COLLECTIVE(TGATHER, "tgather")
COSIM_COLLECTIVE(TSCATTER, "tscatter")
#undef COSIM_COLLECTIVE

template <CollEngine Engine = CollEngine::AIV, typename Group, typename Dst, typename Ub>
__aicore__ inline RecordEvent TREDUCE(Group& group, Dst& dst, Ub& sum, Ub& tile, ReduceOp op) {
    using namespace cosim::tiles;
    return through_tiles<Engine>("treduce", reduction(op), group, dst, sum, tile);
}

template <CollEngine Engine = CollEngine::AIV, typename Group, typename Dst, typename Ub>
__aicore__ inline RecordEvent TREDUCE(Group& group, Dst& dst, Ub& sum, Ub& ping, Ub& pong,
                                      ReduceOp op) {
    using namespace cosim::tiles;
    return through_tiles<Engine>("treduce", reduction(op), group, dst, sum, ping, pong);
}

template <typename Signals>
__aicore__ inline void TNOTIFY(Signals& signal, int32_t value, NotifyOp op) {
    cosim::tiles::describe_signals(signal);
    cosim::tell("pto_calls.tnotify",
                {value, cosim::text(op == NotifyOp::AtomicAdd ? "atomic_add" : "set")});
}

template <typename Signals>
__aicore__ inline void TWAIT(Signals& signals, int32_t value, WaitCmp cmp) {
    cosim::tiles::describe_signals(signals);
    cosim::tell("pto_calls.twait", {value, cmp});
}

template <typename Signals>
__aicore__ inline bool TTEST(Signals& signals, int32_t value, WaitCmp cmp) {
    cosim::tiles::describe_signals(signals);
    return cosim::ask<bool>("pto_calls.ttest", {value, cmp});
}

}  // namespace pto::comm
