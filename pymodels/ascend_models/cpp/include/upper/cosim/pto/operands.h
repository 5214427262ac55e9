// Hands tensors and tiles to ascend_models/cpp/pto_calls.py, and makes the checks that the vendor's
// instructions make at compile time. It works on the vendor's own classes as well as on ours, so it
// includes neither.
#pragma once

#include "cosim/call.h"

namespace cosim::tiles {

// What a local pointer holds if nothing has set it, less the tag that a cast may drop.
constexpr uint32_t kUninitialised = 0xAAAA'AAAA;

template <typename Global, typename = typename Global::Stride>
__aicore__ inline void describe(Global& tensor) {
    int64_t shape[5], stride[5];
    for (int dim = 0; dim < 5; dim++) {
        shape[dim] = tensor.GetShape(dim);
        stride[dim] = tensor.GetStride(dim);
    }
    tell("pto_calls.tensor", {tensor.data(), tuple(shape), tuple(stride)});
}

// A tile's elements are taken to be of type T.
template <typename T, typename Tile>
__aicore__ inline void describe_tile(Tile& tile) {
    static_assert(Tile::Loc == pto::TileType::Vec && Tile::SFractal == pto::SLayout::NoneBox,
                  "ascend-cosim does not model an instruction on a Tile outside UB, or in boxes");
    static_assert(Tile::PadVal == pto::PadValue::Null,
                  "ascend-cosim does not model the PadValue of a Tile");
    if ((uint32_t)(uint64_t)tile.data() == kUninitialised) {
        refuse("a Tile has no address: give it one with TASSIGN");
    }
    const int64_t shapes[] = {Tile::Rows, Tile::Cols, tile.GetValidRow(), tile.GetValidCol()};
    tell("pto_calls.tile", {(__ubuf__ T*)tile.data(), tuple(shapes), !Tile::isRowMajor,
                            Tile::ValidRow != pto::DYNAMIC, Tile::ValidCol != pto::DYNAMIC});
}

template <typename Tile, typename Global>
constexpr bool kLayoutsMatch =
    Global::layout == (Tile::isRowMajor ? pto::Layout::ND : pto::Layout::DN);

template <typename Tile, typename Global>
__aicore__ inline void describe_for(Tile& tile, Global&) {
    static_assert(sizeof(typename Tile::DType) == sizeof(typename Global::RawDType),
                  "the elements of a Tile and its GlobalTensor have the same size");
    describe_tile<typename Global::RawDType>(tile);
}

template <typename Tile, typename Global>
__aicore__ inline void load(Tile& dst, Global& src) {
    static_assert(kLayoutsMatch<Tile, Global>,
                  "a RowMajor Tile is loaded from an ND tensor, and a ColMajor one from DN");
#if __NPU_ARCH__ == 3510
    constexpr auto& shape = Global::Shape::staticShape;
    constexpr bool has_rows = shape[0] > 0 && shape[1] > 0 && shape[2] > 0 && shape[3] > 0;
    constexpr bool rows_agree = Tile::ValidRow < 0 || !has_rows ||
                                Tile::ValidRow == shape[0] * shape[1] * shape[2] * shape[3];
    constexpr bool cols_agree = Tile::ValidCol < 0 || shape[4] < 0 || Tile::ValidCol == shape[4];
    static_assert(!Tile::isRowMajor || (rows_agree && cols_agree),
                  "on 950 a Tile's static valid shape is that of the GlobalTensor that it loads");
#else
    static_assert(!Tile::isRowMajor || Tile::Rows < 4096, "910B loads a Tile of at most 4095 rows");
#endif
    describe_for(dst, src);
    describe(src);
    tell("pto_calls.run", {text("tload")});
}

template <typename Tile, typename Global>
__aicore__ inline void store(Global& dst, Tile& src, pto::AtomicType atomic) {
    static_assert(kLayoutsMatch<Tile, Global> || Tile::Rows == 1 || Tile::Cols == 1,
                  "a RowMajor Tile is stored to an ND tensor, and a ColMajor one to DN");
    describe(dst);
    describe_for(src, dst);
    tell("pto_calls.run", {text("tstore"), text("atomic_add"), atomic});
}

template <typename... Tiles>
__aicore__ inline void combine(const char* name, Tiles&... tiles) {
    (describe_tile<typename Tiles::DType>(tiles), ...);
    tell("pto_calls.run", {text(name)});
}

}  // namespace cosim::tiles
