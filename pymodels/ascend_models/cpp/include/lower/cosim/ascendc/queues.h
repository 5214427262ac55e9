// TPipe, and the queues and buffers that it gives memory to. Their state is in cpp/ascendc.
#pragma once

#include "cosim/ascendc/lanes.h"

namespace cosim {

template <typename T>
__aicore__ inline AscendC::LocalTensor<T> tensor_of(AscendC::TPosition position, uint64_t tile,
                                                    uint32_t start, uint32_t size) {
    AscendC::LocalTensor<T> tensor;
    tensor.SetAddr(
        {size, start, reinterpret_cast<AscendC::TBufHandle>(tile), static_cast<uint8_t>(position)});
    return tensor;
}

// The pipe that fills a buffer on its way between two positions, and the one that empties it.
constexpr pipe_t producer(AscendC::TPosition, AscendC::TPosition to) {
    return to == AscendC::TPosition::GM ? PIPE_V : PIPE_MTE2;
}
constexpr pipe_t consumer(AscendC::TPosition from, AscendC::TPosition to) {
    return is_in_l1(to) ? PIPE_MTE1 : from == AscendC::TPosition::GM ? PIPE_V : PIPE_MTE3;
}

class Pool;

}  // namespace cosim

namespace AscendC {

struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

template <TPosition From, TPosition To, int32_t Depth, auto Config = 0>
class TQueBind {
    static constexpr TPosition kPosition = To == TPosition::GM ? From : To;
    static constexpr pipe_t kProducer = cosim::producer(From, To);
    static constexpr pipe_t kConsumer = cosim::consumer(From, To);
    static_assert(cosim::is_in_ub(kPosition) || (From == TPosition::GM && cosim::is_in_l1(To)),
                  "matrix compute is out of ascend-cosim's scope, and so are its queues");

public:
    __aicore__ TQueBind() {}

    template <typename T>
    __aicore__ LocalTensor<T> AllocTensor() {
        static_assert(Depth != 0, "a queue of depth 0 works in place: pass it the tensor");
        return ask_for<T>("ascendc.queues.alloc", {number_});
    }
    template <typename T>
    __aicore__ void AllocTensor(LocalTensor<T>& tensor) {
        static_assert(Depth == 0, "only a queue of depth 0 works in place");
        tensor = ask_for<T>("ascendc.queues.alloc", {number_});
    }

    template <typename T>
    __aicore__ bool EnQue(const LocalTensor<T>& tensor) {
        return EnQue<From, To>(tensor);
    }
    template <TPosition Start, TPosition End, typename T>
    __aicore__ bool EnQue(const LocalTensor<T>& tensor) {
        constexpr pipe_t source = cosim::producer(Start, End), target = cosim::consumer(Start, End);
        cosim::tell("ascendc.queues.enque",
                    {number_, cosim::handle(tensor.GetBufferHandle()), source, target});
        return true;
    }

    template <typename T>
    __aicore__ LocalTensor<T> DeQue() {
        return DeQue<From, To, T>();
    }
    template <TPosition Start, TPosition End, typename T>
    __aicore__ LocalTensor<T> DeQue() {
        static_assert(Depth != 0, "a queue of depth 0 works in place: pass it the tensor");
        constexpr pipe_t source = cosim::producer(Start, End), target = cosim::consumer(Start, End);
        return ask_for<T>("ascendc.queues.deque_oldest", {number_, source, target});
    }
    template <typename T>
    __aicore__ void DeQue(LocalTensor<T>& tensor) {
        static_assert(Depth == 0, "only a queue of depth 0 works in place");
        cosim::tell("ascendc.queues.deque_in_place",
                    {number_, cosim::handle(tensor.GetBufferHandle())});
    }

    template <typename T>
    __aicore__ void FreeTensor(LocalTensor<T>& tensor) {
        cosim::tell("ascendc.queues.free", {number_, cosim::handle(tensor.GetBufferHandle())});
    }
    __aicore__ void FreeAllEvent() { cosim::tell("ascendc.queues.free_all_events", {number_}); }

    __aicore__ int32_t GetTensorCountInQue() {
        return cosim::ask<int32_t>("ascendc.queues.count_waiting", {number_});
    }
    __aicore__ bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    __aicore__ bool VacantInQue() { return GetTensorCountInQue() < Depth; }
    __aicore__ bool HasIdleBuffer() {
        return cosim::ask<int32_t>("ascendc.queues.count_idle", {number_}) > 0;
    }

private:
    friend class cosim::Pool;
    uint32_t number_ = 0;

    template <typename T>
    static __aicore__ LocalTensor<T> ask_for(const char* name,
                                             std::initializer_list<cosim::Value> values) {
        uint64_t tile[3];
        cosim::ask_into(tile, sizeof tile, name, values);
        return cosim::tensor_of<T>(kPosition, tile[0], tile[1], tile[2]);
    }
};

// VECIN and L1 are filled from global memory, and VECOUT is emptied into it.
template <TPosition Position, int32_t Depth, auto Config = 0>
class TQue
    : public TQueBind<Position == TPosition::VECOUT || Position == TPosition::VECCALC
                          ? Position
                          : TPosition::GM,
                      Position == TPosition::VECOUT ? TPosition::GM : Position, Depth, Config> {
public:
    __aicore__ TQue() {}
};

template <TPosition Position = TPosition::LCM>
class TBuf {
    static_assert(cosim::is_in_ub(Position) || cosim::is_in_l1(Position),
                  "matrix compute is out of ascend-cosim's scope, and so are its buffers");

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
        if (tile_ == 0) {
            cosim::refuse("this TBuf has no memory yet: pass it to TPipe::InitBuffer first");
        }
        return cosim::tensor_of<T>(Position, tile_, start_ + offset, count * sizeof(T));
    }

    // It takes a queue's calls too, but they order nothing.
    template <typename T>
    __aicore__ LocalTensor<T> AllocTensor() {
        return Get<T>();
    }
    template <typename T>
    __aicore__ LocalTensor<T> DeQue() {
        return Get<T>();
    }
    template <typename T>
    __aicore__ void EnQue(const LocalTensor<T>&) {}
    template <typename T>
    __aicore__ void FreeTensor(LocalTensor<T>&) {}

private:
    friend class cosim::Pool;
    uint32_t tile_ = 0, start_ = 0, size_ = 0;
};

template <TPosition Position, uint32_t Buffers = 4>
class TBufPool;

}  // namespace AscendC

namespace cosim {

// What TPipe and TBufPool share. Python knows each by its address.
class Pool {
public:
    template <AscendC::TPosition From, AscendC::TPosition To, int32_t Depth, auto Config>
    __aicore__ bool InitBuffer(AscendC::TQueBind<From, To, Depth, Config>& queue, uint8_t count,
                               uint32_t size) {
        constexpr pipe_t source = producer(From, To), target = consumer(From, To);
        queue.number_ = ask<uint32_t>("ascendc.queues.init", {handle(this), is_in_l1(To), count,
                                                              size, Depth, source, target});
        return true;
    }

    template <AscendC::TPosition Position>
    __aicore__ bool InitBuffer(AscendC::TBuf<Position>& buffer, uint32_t size) {
        uint64_t tile[2];
        ask_into(tile, sizeof tile, "ascendc.pools.init_buffer",
                 {handle(this), is_in_l1(Position), size});
        buffer.tile_ = tile[0];
        buffer.start_ = tile[1];
        buffer.size_ = (size + 31) / 32 * 32;
        return true;
    }

    template <AscendC::TPosition Position, uint32_t Buffers>
    __aicore__ bool InitBufPool(AscendC::TBufPool<Position, Buffers>& pool, uint32_t size) {
        tell("ascendc.pools.open_pool",
             {handle(&pool), handle(this), is_in_l1(Position), size, Buffers});
        return true;
    }

    template <AscendC::TPosition Position, uint32_t Buffers>
    __aicore__ bool InitBufPool(AscendC::TBufPool<Position, Buffers>& pool, uint32_t size,
                                Pool& shared) {
        tell("ascendc.pools.share_pool", {handle(&pool), handle(&shared), size, Buffers});
        return true;
    }

protected:
    bool is_open_ = false;  // It also keeps two pools from sharing an address.
};

}  // namespace cosim

namespace AscendC {

template <TPosition Position, uint32_t Buffers>
class TBufPool : public cosim::Pool {
public:
    __aicore__ TBufPool() {}
    __aicore__ ~TBufPool() { cosim::tell("ascendc.pools.close", {cosim::handle(this)}); }
    __aicore__ void Reset() { cosim::tell("ascendc.pools.reset_pool", {cosim::handle(this)}); }
};

__aicore__ inline void InitSocState() {
    set_atomic_none();
    SetMaskNorm();
    ResetMask();
}

class TPipe : public cosim::Pool {
public:
    __aicore__ TPipe() {
        InitSocState();
        Init();
    }
    __aicore__ ~TPipe() {
        if (is_open_) {
            Destroy();
        }
    }

    __aicore__ void Init() {
        is_open_ = true;
        cosim::tell("ascendc.pools.open_pipe", {cosim::handle(this)});
    }
    __aicore__ void Reset() {
        cosim::tell("ascendc.pools.reset_pipe", {cosim::handle(this)});
        InitSocState();
    }
    __aicore__ void DestroyWithoutPipeAll() {
        is_open_ = false;
        cosim::tell("ascendc.pools.close", {cosim::handle(this)});
    }
    __aicore__ void Destroy() {
        DestroyWithoutPipeAll();
        pipe_barrier(PIPE_ALL);
    }

    // The lowest id that is free. Unlike AllocEventID, this leaves it so.
    __aicore__ TEventID FetchEventID(HardEvent event) {
        return cosim::ask<TEventID>("ascendc.pools.fetch_event_id",
                                    {cosim::source_of(event), cosim::target_of(event)});
    }
    template <HardEvent Event>
    __aicore__ TEventID FetchEventID() {
        return FetchEventID(Event);
    }
    template <HardEvent Event>
    __aicore__ TEventID AllocEventID() {
        return cosim::ask<TEventID>("ascendc.pools.alloc_event_id",
                                    {cosim::source_of(Event), cosim::target_of(Event)});
    }
    template <HardEvent Event>
    __aicore__ void ReleaseEventID(TEventID id) {
        cosim::tell("ascendc.pools.release_event_id",
                    {cosim::source_of(Event), cosim::target_of(Event), id});
    }
};

}  // namespace AscendC

__aicore__ inline AscendC::TPipe* GetTPipePtr() {
    return cosim::ask<AscendC::TPipe*>("ascendc.pools.newest_pipe");
}
