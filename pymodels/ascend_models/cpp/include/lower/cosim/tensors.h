// Ascend C's tensors, and the pipe and buffers that make the local ones.
#pragma once

#include "cosim/call.h"

namespace cosim {

// The bytes of UB that a LocalTensor may reach: its TBuf's, or those that it was made with.
struct Tile {
    uint32_t tensor = 0;  // Where the tensor that holds this starts.
    uint32_t start = 0, size = 0;
    bool of_buffer = false;
};

}  // namespace cosim

namespace AscendC {

enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC
};
using QuePosition = TPosition;

struct TBuffAddr {
    uint32_t dataLen = 0;     // In bytes.
    uint32_t bufferAddr = 0;  // The offset in UB or L1.
    uint8_t logicPos = static_cast<uint8_t>(TPosition::VECCALC);
};

template <TPosition>
class TBuf;

template <typename T>
class LocalTensor {
public:
    TBuffAddr address_;

    __aicore__ LocalTensor() {}
    __aicore__ LocalTensor(TPosition position, uint32_t address, uint32_t count)
        : address_{static_cast<uint32_t>(count * sizeof(T)), address,
                   static_cast<uint8_t>(position)},
          tile_{address, address, address_.dataLen} {}

    __aicore__ void SetAddr(const TBuffAddr& address) {
        address_ = address;
        tile_ = {};
    }
    __aicore__ void SetSize(uint32_t count) {
        address_.dataLen = count * sizeof(T);
        if (!tile_.of_buffer) {
            tile_ = {};
        }
    }
    __aicore__ uint32_t GetSize() const { return address_.dataLen / sizeof(T); }
    __aicore__ int32_t GetPosition() const { return address_.logicPos; }
    __aicore__ uint64_t GetPhyAddr(uint32_t index = 0) const {
        return address_.bufferAddr + uint64_t{index} * sizeof(T);
    }

    __aicore__ T GetValue(uint32_t index) const { return *element(index); }
    template <typename Number>
    __aicore__ void SetValue(uint32_t index, Number value) const {
        *element(index) = static_cast<T>(value);
    }
    __aicore__ __ubuf__ T& operator()(uint32_t index) const { return *element(index); }

    __aicore__ LocalTensor operator[](uint32_t index) const {
        LocalTensor rest(static_cast<TPosition>(address_.logicPos), GetPhyAddr(index),
                         GetSize() - index);
        rest.tile_ = bounded() ? tile_ : cosim::Tile{};
        rest.tile_.tensor = rest.address_.bufferAddr;
        return rest;
    }

    template <typename Other>
    __aicore__ LocalTensor<Other> ReinterpretCast() const {
        LocalTensor<Other> other;
        other.address_ = address_;
        other.tile_ = tile_;
        return other;
    }

private:
    template <typename>
    friend class LocalTensor;
    template <TPosition>
    friend class TBuf;
    cosim::Tile tile_;

    // Code that points `address_` somewhere else by hand has left the tile behind.
    __aicore__ bool bounded() const { return tile_.size && tile_.tensor == address_.bufferAddr; }

    __aicore__ __ubuf__ T* element(uint32_t index) const {
        if (address_.logicPos < static_cast<uint8_t>(TPosition::VECIN)) {
            cosim::refuse("the scalar unit reaches a LocalTensor only in UB");
        }
        const uint64_t at = GetPhyAddr(index);
        if (bounded() && (at < tile_.start || at + sizeof(T) > tile_.start + tile_.size)) {
            cosim::tell("intrinsics.leave_tile", {tile_.start, tile_.size, at, sizeof(T)});
        }
        return (__ubuf__ T*)at;
    }
};

template <typename T>
class GlobalTensor {
public:
    __aicore__ GlobalTensor() {}

    __aicore__ void SetGlobalBuffer(__gm__ T* start, uint64_t count = 0) {
        start_ = start;
        count_ = count;
    }
    __aicore__ uint64_t GetSize() const { return count_; }
    __aicore__ const __gm__ T* GetPhyAddr() const { return start_; }
    __aicore__ __gm__ T* GetPhyAddr(uint64_t index) const { return start_ + index; }

    __aicore__ T GetValue(uint64_t index) const { return start_[index]; }
    __aicore__ void SetValue(uint64_t index, T value) { start_[index] = value; }
    __aicore__ __gm__ T& operator()(uint64_t index) const { return start_[index]; }

    __aicore__ GlobalTensor operator[](uint64_t index) const {
        GlobalTensor rest;
        rest.SetGlobalBuffer(start_ + index, count_ > index ? count_ - index : 0);
        return rest;
    }

private:
    __gm__ T* start_ = nullptr;
    uint64_t count_ = 0;
};

template <TPosition Position = TPosition::LCM>
class TBuf {
public:
    __aicore__ TBuf() {}

    template <typename T>
    __aicore__ LocalTensor<T> Get() {
        return GetWithOffset<T>(size_ / sizeof(T), 0);
    }
    template <typename T>
    __aicore__ LocalTensor<T> Get(uint32_t count) {
        return GetWithOffset<T>(count, 0);
    }

    // `offset` is in bytes.
    template <typename T>
    __aicore__ LocalTensor<T> GetWithOffset(uint32_t count, uint32_t offset) {
        if (size_ == 0) {
            cosim::refuse("this TBuf has no memory yet: pass it to TPipe::InitBuffer first");
        }
        LocalTensor<T> tensor(Position, start_ + offset, count);
        tensor.tile_ = {start_ + offset, start_, size_, true};
        return tensor;
    }

private:
    friend class TPipe;
    uint32_t start_ = 0, size_ = 0;
};

// Hands out UB and L1 from offset 0 upwards, in units of 32 B.
class TPipe {
public:
    __aicore__ TPipe() { cosim::tell("cce.set_atomic_none"); }  // As the vendor's does.
    __aicore__ ~TPipe() { Destroy(); }

    template <TPosition Position>
    __aicore__ bool InitBuffer(TBuf<Position>& buffer, uint32_t size) {
        constexpr bool in_ub = Position >= TPosition::VECIN;
        static_assert(in_ub || Position == TPosition::A1 || Position == TPosition::B1 ||
                          Position == TPosition::C1,
                      "ascend-cosim does not model a TBuf outside UB and L1");
        uint32_t& used = in_ub ? ub_used_ : l1_used_;
        buffer.start_ = used;
        buffer.size_ = (size + 31) / 32 * 32;
        used += buffer.size_;
        return true;
    }

    __aicore__ void Destroy() {
        if (!destroyed_) {
            destroyed_ = true;
            pipe_barrier(PIPE_ALL);
        }
    }

private:
    uint32_t ub_used_ = 0, l1_used_ = 0;
    bool destroyed_ = false;
};

}  // namespace AscendC
