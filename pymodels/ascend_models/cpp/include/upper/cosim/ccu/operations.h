// A CCU kernel's arguments, signals and transfers.
#pragma once

#include "cosim/ccu/values.h"

namespace AscendC::ccu {

inline CcuResult LoadArg(Variable variable, uint32_t id) { return CcuLoadArg(variable.handle, id); }

inline CcuResult Load(uint64_t address, Variable to) { return CcuLoadVar(address, to.handle, 1); }
inline CcuResult Load(Variable address, Variable to) {
    return CcuLoadVarFromVarAddr(address.handle, to.handle, 1);
}
inline CcuResult Load(uint64_t address, Array<Variable>& to, uint32_t count) {
    return CcuLoadVar(address, to[0].handle, count);
}
inline CcuResult Load(Variable address, Array<Variable>& to, uint32_t count) {
    return CcuLoadVarFromVarAddr(address.handle, to[0].handle, count);
}
inline CcuResult Store(uint64_t address, Variable from) {
    return CcuStoreVar(address, from.handle, 1);
}
inline CcuResult Store(Variable address, Variable from) {
    return CcuStoreVarToVarAddr(address.handle, from.handle, 1);
}
inline CcuResult Store(uint64_t address, Array<Variable>& from, uint32_t count) {
    return CcuStoreVar(address, from[0].handle, count);
}
inline CcuResult Store(Variable address, Array<Variable>& from, uint32_t count) {
    return CcuStoreVarToVarAddr(address.handle, from[0].handle, count);
}

inline CcuResult EventRecord(Event event, uint16_t mask = 1) {
    return CcuEventRecord(event.handle, mask);
}
inline CcuResult EventWait(Event event, uint16_t mask = 1) {
    return CcuEventWait(event.handle, mask);
}
inline CcuResult EventRecord(const char* tag, uint16_t mask = 1) {
    return CcuLocalNotifyRecord(tag, mask);
}
inline CcuResult EventWait(const char* tag, uint16_t mask = 1) {
    return CcuLocalNotifyWait(tag, mask);
}
inline CcuResult NotifyRecord(ChannelHandle channel, uint32_t notify, uint16_t mask = 1) {
    return CcuNotifyRecord(channel, notify, mask);
}
inline CcuResult NotifyWait(ChannelHandle channel, uint32_t notify, uint16_t mask = 1) {
    return CcuNotifyWait(channel, notify, mask);
}
inline CcuResult WriteVariableWithNotify(ChannelHandle channel, Variable value, uint32_t slot,
                                         uint32_t notify, uint16_t mask = 1) {
    return CcuWriteVariableWithNotify(channel, value.handle, slot, notify, mask);
}

#define COSIM_LOCAL_COPY(Dst, Src, function)                                        \
    inline CcuResult LocalCopy(Dst dst, Src src, Variable length, Event event,      \
                               uint16_t mask = 1) {                                 \
        return function(dst.handle, src.handle, length.handle, event.handle, mask); \
    }
COSIM_LOCAL_COPY(LocalAddr, LocalAddr, CcuLocalCopyMemToMem)
COSIM_LOCAL_COPY(CcuBuffer, LocalAddr, CcuLocalCopyMemToBuffer)
COSIM_LOCAL_COPY(LocalAddr, CcuBuffer, CcuLocalCopyBufferToMem)
#undef COSIM_LOCAL_COPY

#define COSIM_REMOTE_COPY(Name, Dst, Src, function)                                              \
    inline CcuResult Name(ChannelHandle channel, Dst dst, Src src, Variable length, Event event, \
                          uint16_t mask = 1) {                                                   \
        return function(channel, dst.handle, src.handle, length.handle, event.handle, mask);     \
    }
COSIM_REMOTE_COPY(Read, LocalAddr, RemoteAddr, CcuReadMemToMem)
COSIM_REMOTE_COPY(Read, CcuBuffer, RemoteAddr, CcuReadMemToBuffer)
COSIM_REMOTE_COPY(Write, RemoteAddr, LocalAddr, CcuWriteMemToMem)
COSIM_REMOTE_COPY(Write, RemoteAddr, CcuBuffer, CcuWriteBufferToMem)
#undef COSIM_REMOTE_COPY

#define COSIM_REMOTE_REDUCE(Name, Dst, Src, function)                                           \
    inline CcuResult Name(ChannelHandle channel, Dst dst, Src src, Variable length,             \
                          HcclDataType type, HcclReduceOp op, Event event, uint16_t mask = 1) { \
        return function(channel, dst.handle, src.handle, length.handle, type, op, event.handle, \
                        mask);                                                                  \
    }
COSIM_REMOTE_REDUCE(ReadReduce, LocalAddr, RemoteAddr, CcuReadMemToMemReduce)
COSIM_REMOTE_REDUCE(WriteReduce, RemoteAddr, LocalAddr, CcuWriteMemToMemReduce)
#undef COSIM_REMOTE_REDUCE

inline CcuResult LocalReduce(LocalAddr dst, LocalAddr src, Variable length, HcclDataType type,
                             HcclReduceOp op, Event event, uint16_t mask = 1) {
    return CcuLocalMemReduce(dst.handle, src.handle, length.handle, type, op, event.handle, mask);
}

inline CcuResult LocalReduce(CcuBuffer* buffers, uint32_t count, HcclDataType type,
                             HcclDataType output_type, HcclReduceOp op, Variable length,
                             Event event, uint16_t mask = 1) {
    static_assert(sizeof(CcuBuffer) == sizeof(CcuBufferHandle), "buffers are read as handles");
    return CcuLocalBufferReduce(reinterpret_cast<CcuBufferHandle*>(buffers), count, type,
                                output_type, op, length.handle, event.handle, mask);
}

}  // namespace AscendC::ccu
