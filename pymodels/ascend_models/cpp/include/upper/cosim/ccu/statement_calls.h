// The C functions that make a CCU kernel's objects and statements. The `ccu::` classes, ours or a
// checkout's, are inline wrappers over these and those of control_calls.h.
#pragma once

#include "cosim/ccu/calls.h"
#include "hccl/hccl_types.h"

namespace cosim::hcomm {

template <typename... Operands>
CcuResult statement(const char* function, Operands... operands) {
    const int64_t numbers[] = {static_cast<int64_t>(operands)...};
    return carry_out("ccu_statements.statement", {text(function), tuple(numbers)});
}

inline CcuResult allocate(const char* kind, uint64_t* handles, uint32_t count) {
    const auto first = ask<uint64_t>("ccu_statements.allocate", {text(kind), count});
    for (uint32_t i = 0; i < count; i++) {
        (&needed(handles))[i] = first + i;
    }
    return CCU_SUCCESS;
}

inline CcuResult allocate_place(bool is_remote, uint64_t* place, uint64_t* address,
                                uint64_t* token) {
    uint64_t handles[3];
    ask_into(handles, sizeof handles, "ccu_statements.allocate_place", {is_remote});
    needed(place) = handles[0];
    needed(address) = handles[1];
    needed(token) = handles[2];
    return CCU_SUCCESS;
}

}  // namespace cosim::hcomm

// Objects.

COSIM_LINKED CcuResult CcuVariableAlloc(CcuVariableHandle* handle) {
    return cosim::hcomm::allocate("Variable", handle, 1);
}
COSIM_LINKED CcuResult CcuAddressAlloc(CcuAddressHandle* handle) {
    return cosim::hcomm::allocate("Address", handle, 1);
}
COSIM_LINKED CcuResult CcuEventAlloc(CcuEventHandle* handle) {
    return cosim::hcomm::allocate("Event", handle, 1);
}
COSIM_LINKED CcuResult CcuBufferAlloc(CcuBufferHandle* handle) {
    return cosim::hcomm::allocate("Buffer", handle, 1);
}
COSIM_LINKED CcuResult CcuBlockVariableAlloc(CcuVariableHandle* handles, uint32_t count) {
    return cosim::hcomm::allocate("Variable", handles, count);
}
COSIM_LINKED CcuResult CcuBlockEventAlloc(CcuEventHandle* handles, uint32_t count) {
    return cosim::hcomm::allocate("Event", handles, count);
}
COSIM_LINKED CcuResult CcuBlockBufferAlloc(CcuBufferHandle* handles, uint32_t count) {
    return cosim::hcomm::allocate("Buffer", handles, count);
}
COSIM_LINKED CcuResult CcuLocalAddrAlloc(CcuLocalAddrHandle* place, CcuAddressHandle* address,
                                         CcuVariableHandle* token) {
    return cosim::hcomm::allocate_place(false, place, address, token);
}
COSIM_LINKED CcuResult CcuRemoteAddrAlloc(CcuRemoteAddrHandle* place, CcuAddressHandle* address,
                                          CcuVariableHandle* token) {
    return cosim::hcomm::allocate_place(true, place, address, token);
}
COSIM_LINKED CcuResult CcuVariableCreateByChannel(ChannelHandle channel, uint32_t slot,
                                                  CcuVariableHandle* handle) {
    return cosim::hcomm::fetch(handle, "ccu_statements.channel_variable", {channel, slot});
}

// Arguments, and variables in memory.

COSIM_LINKED CcuResult CcuLoadArg(CcuVariableHandle variable, uint32_t id) {
    return cosim::hcomm::carry_out("ccu_statements.load_arg", {variable, id});
}
COSIM_LINKED CcuResult CcuLoadVar(uint64_t address, CcuVariableHandle first, uint32_t count) {
    return cosim::hcomm::carry_out("ccu_statements.load", {address, false, first, count});
}
COSIM_LINKED CcuResult CcuLoadVarFromVarAddr(CcuVariableHandle address, CcuVariableHandle first,
                                             uint32_t count) {
    return cosim::hcomm::carry_out("ccu_statements.load", {address, true, first, count});
}
COSIM_LINKED CcuResult CcuStoreVar(uint64_t address, CcuVariableHandle first, uint32_t count) {
    return cosim::hcomm::carry_out("ccu_statements.store", {address, false, first, count});
}
COSIM_LINKED CcuResult CcuStoreVarToVarAddr(CcuVariableHandle address, CcuVariableHandle first,
                                            uint32_t count) {
    return cosim::hcomm::carry_out("ccu_statements.store", {address, true, first, count});
}

// Arithmetic.

COSIM_LINKED CcuResult CcuVariableAssignImm(CcuVariableHandle result, uint64_t value) {
    return cosim::hcomm::statement(__func__, result, value);
}
COSIM_LINKED CcuResult CcuVariableAssignVar(CcuVariableHandle result, CcuVariableHandle value) {
    return cosim::hcomm::statement(__func__, result, value);
}
COSIM_LINKED CcuResult CcuVariableAddVarToVar(CcuVariableHandle result, CcuVariableHandle left,
                                              CcuVariableHandle right) {
    return cosim::hcomm::statement(__func__, result, left, right);
}
COSIM_LINKED CcuResult CcuAddressAssignImm(CcuAddressHandle result, uint64_t value) {
    return cosim::hcomm::statement(__func__, result, value);
}
COSIM_LINKED CcuResult CcuAddressAssignAddr(CcuAddressHandle result, CcuAddressHandle value) {
    return cosim::hcomm::statement(__func__, result, value);
}
COSIM_LINKED CcuResult CcuAddressAssignVar(CcuAddressHandle result, CcuVariableHandle value) {
    return cosim::hcomm::statement(__func__, result, value);
}
COSIM_LINKED CcuResult CcuAddressAddVarToAddr(CcuAddressHandle result, CcuAddressHandle left,
                                              CcuVariableHandle right) {
    return cosim::hcomm::statement(__func__, result, left, right);
}
COSIM_LINKED CcuResult CcuAddressAddAddrToAddr(CcuAddressHandle result, CcuAddressHandle left,
                                               CcuAddressHandle right) {
    return cosim::hcomm::statement(__func__, result, left, right);
}
COSIM_LINKED CcuResult CcuAddressAddAssignVar(CcuAddressHandle result, CcuVariableHandle value) {
    return cosim::hcomm::statement(__func__, result, value);
}

// Signals.

COSIM_LINKED CcuResult CcuEventRecord(CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, event, mask);
}
COSIM_LINKED CcuResult CcuEventWait(CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, event, mask);
}
COSIM_LINKED CcuResult CcuNotifyRecord(ChannelHandle channel, uint32_t notify, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, notify, mask);
}
COSIM_LINKED CcuResult CcuNotifyWait(ChannelHandle channel, uint32_t notify, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, notify, mask);
}
COSIM_LINKED CcuResult CcuWriteVariableWithNotify(ChannelHandle channel, CcuVariableHandle value,
                                                  uint32_t slot, uint32_t notify, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, value, slot, notify, mask);
}
COSIM_LINKED CcuResult CcuLocalNotifyRecord(const char* tag, uint16_t mask) {
    return cosim::hcomm::carry_out("ccu_statements.record_named",
                                   {cosim::text(&cosim::hcomm::needed(tag)), mask});
}
COSIM_LINKED CcuResult CcuLocalNotifyWait(const char* tag, uint16_t mask) {
    return cosim::hcomm::carry_out("ccu_statements.wait_named",
                                   {cosim::text(&cosim::hcomm::needed(tag)), mask});
}

// Transfers.

COSIM_LINKED CcuResult CcuLocalCopyMemToMem(CcuLocalAddrHandle dst, CcuLocalAddrHandle src,
                                            CcuVariableHandle length, CcuEventHandle event,
                                            uint16_t mask) {
    return cosim::hcomm::statement(__func__, dst, src, length, event, mask);
}
COSIM_LINKED CcuResult CcuLocalCopyMemToBuffer(CcuBufferHandle dst, CcuLocalAddrHandle src,
                                               CcuVariableHandle length, CcuEventHandle event,
                                               uint16_t mask) {
    return cosim::hcomm::statement(__func__, dst, src, length, event, mask);
}
COSIM_LINKED CcuResult CcuLocalCopyBufferToMem(CcuLocalAddrHandle dst, CcuBufferHandle src,
                                               CcuVariableHandle length, CcuEventHandle event,
                                               uint16_t mask) {
    return cosim::hcomm::statement(__func__, dst, src, length, event, mask);
}
COSIM_LINKED CcuResult CcuReadMemToMem(ChannelHandle channel, CcuLocalAddrHandle dst,
                                       CcuRemoteAddrHandle src, CcuVariableHandle length,
                                       CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, dst, src, length, event, mask);
}
COSIM_LINKED CcuResult CcuReadMemToBuffer(ChannelHandle channel, CcuBufferHandle dst,
                                          CcuRemoteAddrHandle src, CcuVariableHandle length,
                                          CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, dst, src, length, event, mask);
}
COSIM_LINKED CcuResult CcuWriteMemToMem(ChannelHandle channel, CcuRemoteAddrHandle dst,
                                        CcuLocalAddrHandle src, CcuVariableHandle length,
                                        CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, dst, src, length, event, mask);
}
COSIM_LINKED CcuResult CcuWriteBufferToMem(ChannelHandle channel, CcuRemoteAddrHandle dst,
                                           CcuBufferHandle src, CcuVariableHandle length,
                                           CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, dst, src, length, event, mask);
}
COSIM_LINKED CcuResult CcuLocalMemReduce(CcuLocalAddrHandle dst, CcuLocalAddrHandle src,
                                         CcuVariableHandle length, HcclDataType type,
                                         HcclReduceOp op, CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, dst, src, length, type, op, event, mask);
}
COSIM_LINKED CcuResult CcuReadMemToMemReduce(ChannelHandle channel, CcuLocalAddrHandle dst,
                                             CcuRemoteAddrHandle src, CcuVariableHandle length,
                                             HcclDataType type, HcclReduceOp op,
                                             CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, dst, src, length, type, op, event, mask);
}
COSIM_LINKED CcuResult CcuWriteMemToMemReduce(ChannelHandle channel, CcuRemoteAddrHandle dst,
                                              CcuLocalAddrHandle src, CcuVariableHandle length,
                                              HcclDataType type, HcclReduceOp op,
                                              CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::statement(__func__, channel, dst, src, length, type, op, event, mask);
}
COSIM_LINKED CcuResult CcuLocalBufferReduce(CcuBufferHandle* buffers, uint32_t count,
                                            HcclDataType type, HcclDataType output_type,
                                            HcclReduceOp op, CcuVariableHandle length,
                                            CcuEventHandle event, uint16_t mask) {
    return cosim::hcomm::carry_out(
        "ccu_statements.reduce_buffers",
        {cosim::hcomm::words(buffers, count), type, output_type, op, length, event, mask});
}
