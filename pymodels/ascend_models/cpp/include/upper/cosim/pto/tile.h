// PTO's view of a core's buffer: a matrix of a fixed size, of which a part is valid.
#pragma once

#include <type_traits>

#include "cosim/call.h"
#include "cosim/pto/types.h"

namespace pto {

template <TileType Where, typename Element, int RowCount, int ColumnCount,
          BLayout Order = BLayout::RowMajor, int ValidRows = RowCount,
          int ValidColumns = ColumnCount, SLayout Boxes = SLayout::NoneBox,
          int BoxBytes = TileConfig::fractalABSize, auto Padding = PadValue::Null,
          CompactMode Packing = CompactMode::Null>
class Tile {
    static_assert(Where == TileType::Vec || Where == TileType::Mat,
                  "ascend-cosim does not model a Tile outside UB (Vec) and L1 (Mat)");
    static_assert(RowCount > 0 && ColumnCount > 0 && ValidRows <= RowCount &&
                      ValidColumns <= ColumnCount,
                  "a Tile has at least one row and column, and no more valid ones than it has");
    static_assert((Order == BLayout::RowMajor ? ColumnCount : RowCount) * sizeof(Element) % 32 == 0,
                  "a Tile's rows, or its columns if it is ColMajor, are multiples of 32 B");
    static constexpr int kDynamic = (ValidRows == DYNAMIC) + (ValidColumns == DYNAMIC);

public:
    using DType = Element;
    using TileDType =
        std::conditional_t<Where == TileType::Vec, __ubuf__ Element*, __cbuf__ Element*>;
    static constexpr TileType Loc = Where;
    static constexpr int Rows = RowCount, Cols = ColumnCount, Numel = Rows * Cols;
    static constexpr int ValidRow = ValidRows, ValidCol = ValidColumns, SFractalSize = BoxBytes;
    static constexpr BLayout BFractal = Order;
    static constexpr SLayout SFractal = Boxes;
    static constexpr bool isRowMajor = Order == BLayout::RowMajor;
    static constexpr int RowStride = isRowMajor ? Cols : 1, ColStride = isRowMajor ? 1 : Rows;
    static constexpr auto PadVal = Padding;
    static constexpr CompactMode Compact = Packing;

    unsigned RowMaskInternal = 0, ColMaskInternal = 0;

    __aicore__ Tile() {}
    __aicore__ Tile(unsigned valid) : RowMaskInternal(valid), ColMaskInternal(valid) {
        static_assert(kDynamic == 1, "a Tile takes a number for each valid count that is DYNAMIC");
    }
    __aicore__ Tile(unsigned rows, unsigned cols) : RowMaskInternal(rows), ColMaskInternal(cols) {
        static_assert(kDynamic == 2, "a Tile takes a number for each valid count that is DYNAMIC");
    }

    __aicore__ TileDType& data() { return start_; }
    __aicore__ const TileDType& data() const { return start_; }
    __aicore__ void SetValue(uint32_t offset, DType value) { start_[offset] = value; }
    __aicore__ DType GetValue(uint32_t offset) { return start_[offset]; }

    constexpr unsigned GetValidRow() const {
        return ValidRows == DYNAMIC ? RowMaskInternal : ValidRows;
    }
    constexpr unsigned GetValidCol() const {
        return ValidColumns == DYNAMIC ? ColMaskInternal : ValidColumns;
    }
    __aicore__ void SetValidRow(unsigned rows) {
        static_assert(ValidRows == DYNAMIC, "only a DYNAMIC valid count can be set");
        RowMaskInternal = rows;
    }
    __aicore__ void SetValidCol(unsigned cols) {
        static_assert(ValidColumns == DYNAMIC, "only a DYNAMIC valid count can be set");
        ColMaskInternal = cols;
    }
    __aicore__ void SetValidShape(unsigned rows, unsigned cols) {
        SetValidRow(rows);
        SetValidCol(cols);
    }

private:
    TileDType start_;  // As in the vendor's, it holds garbage until TASSIGN.
};

// Places a tile at an offset in its buffer.
template <typename TileData, typename Offset, typename Start = typename TileData::TileDType>
__aicore__ inline void TASSIGN(TileData& tile, Offset offset) {
    static_assert(std::is_integral_v<Offset>, "a Tile's address is an integer");
    tile.data() = (Start) static_cast<uint64_t>(offset);
}

template <size_t Offset, typename TileData>
__aicore__ inline void TASSIGN(TileData& tile) {
    static_assert(Offset % 32 == 0, "a Tile's address is a multiple of 32");
    TASSIGN(tile, Offset);
}

}  // namespace pto
