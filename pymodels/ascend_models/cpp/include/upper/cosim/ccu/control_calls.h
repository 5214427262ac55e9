// The C functions behind a CCU kernel's branches, loops and calls.
//
// The vendor matches the two ends of a construct by a label. Its macros nest them properly, so we
// go by the nesting alone.
#pragma once

#include "cosim/ccu/calls.h"

namespace cosim::hcomm {

inline CcuResult close(const char* construct) {
    return carry_out("ccu_control.close", {text(construct)});
}

template <typename Config>
CcuResult create_group(CcuLoopGroup* group, uint32_t max_loops, const Config& config) {
    const int64_t fields[] = {config.cloneNum, config.cloneLoopOffset, config.addrOffset,
                              config.ccuBufferOffset, config.eventOffset};
    return fetch(group, "ccu_control.group_create", {max_loops, tuple(fields)});
}

template <typename Config>
CcuResult add_loop(CcuLoopGroup group, CcuLoop loop, const Config& config) {
    return carry_out("ccu_control.group_add",
                     {group, loop, nullptr, config.addrOffset, config.iterNum});
}

}  // namespace cosim::hcomm

// CCU_IF and CCU_ELSE.

COSIM_LINKED CcuResult CcuIfBegin(CcuVariableHandle variable, uint64_t value,
                                  CcuConditionType comparison, const char*) {
    return cosim::hcomm::carry_out("ccu_control.if_begin", {variable, value, comparison});
}
COSIM_LINKED void _CcuIfStackPush(const char*) {}
COSIM_LINKED CcuResult CcuFlushPendingIfs() { return CCU_SUCCESS; }
COSIM_LINKED void _CcuIfStackMarkBodyDone() { cosim::hcomm::close("CCU_IF"); }
COSIM_LINKED const char* _CcuIfStackPopForElse() { return "else"; }
COSIM_LINKED CcuResult CcuIfElse(const char*) {
    return cosim::hcomm::carry_out("ccu_control.if_else");
}
COSIM_LINKED CcuResult CcuIfEnd(const char*) { return cosim::hcomm::close("CCU_ELSE"); }

// CCU_WHILE and CCU_DO.

COSIM_LINKED CcuResult CcuWhileBegin(CcuVariableHandle variable, uint64_t value,
                                     CcuConditionType comparison, const char*) {
    return cosim::hcomm::carry_out("ccu_control.while_begin", {variable, value, comparison});
}
COSIM_LINKED CcuResult CcuWhileEnd(const char*) { return cosim::hcomm::close("CCU_WHILE"); }
COSIM_LINKED CcuResult CcuDoWhileBegin(const char*) {
    return cosim::hcomm::carry_out("ccu_control.do_begin");
}
COSIM_LINKED void _CcuDoWhileStackPush(const char*) { cosim::tell("ccu_control.do_body_done"); }
COSIM_LINKED const char* _CcuDoWhileStackPopForWhile() {
    return cosim::ask<bool>("ccu_control.while_ends_a_do") ? "do" : nullptr;
}
COSIM_LINKED CcuResult CcuDoWhileEnd(CcuVariableHandle variable, uint64_t value,
                                     CcuConditionType comparison, const char*) {
    return cosim::hcomm::carry_out("ccu_control.do_end", {variable, value, comparison});
}

// CallFunc.

COSIM_LINKED CcuResult CcuFuncBlockLookup(const void* key, uint64_t* func) {
    return cosim::hcomm::fetch(func, "ccu_control.func_lookup", {cosim::handle(key)});
}
COSIM_LINKED CcuResult CcuFuncBlockBegin(const void* key, uint64_t* func) {
    return cosim::hcomm::fetch(func, "ccu_control.func_begin", {cosim::handle(key)});
}
COSIM_LINKED CcuResult CcuFuncDefineInArg(uint64_t, CcuVariableHandle parameter) {
    return cosim::hcomm::carry_out("ccu_control.func_parameter", {parameter});
}
COSIM_LINKED CcuResult CcuFuncBlockEnd(uint64_t) {
    return cosim::hcomm::carry_out("ccu_control.func_end");
}
COSIM_LINKED CcuResult CcuFuncCall(uint64_t func, const CcuVariableHandle* arguments,
                                   uint32_t count) {
    return cosim::hcomm::carry_out("ccu_control.func_call",
                                   {func, cosim::hcomm::words(arguments, count)});
}

// Loop and LoopGroup.

COSIM_LINKED CcuResult CcuLoopCreate(CcuLoop* loop) {
    return cosim::hcomm::fetch(loop, "ccu_control.loop_create");
}
COSIM_LINKED CcuResult _CcuLoopBodyEnter(CcuLoop loop) {
    return cosim::hcomm::carry_out("ccu_control.loop_begin", {loop});
}
COSIM_LINKED CcuResult _CcuLoopBodyExit(CcuLoop) { return cosim::hcomm::close("Loop"); }
COSIM_LINKED CcuResult CcuLoopGroupCreate(CcuLoopGroup* group, uint32_t max_loops,
                                          const CcuLoopGroupConfig* config) {
    return cosim::hcomm::create_group(group, max_loops, cosim::hcomm::needed(config));
}
COSIM_LINKED CcuResult CcuLoopGroupCreateCfg(CcuLoopGroup* group, uint32_t max_loops,
                                             const CcuLoopGroupCfg* config) {
    return cosim::hcomm::create_group(group, max_loops, cosim::hcomm::needed(config));
}
COSIM_LINKED CcuResult CcuLoopGroupCreateFromVar(CcuLoopGroup* group, uint32_t max_loops,
                                                 CcuVariableHandle parallel,
                                                 CcuVariableHandle offsets) {
    return cosim::hcomm::fetch(group, "ccu_control.group_create_from_variables",
                               {max_loops, parallel, offsets});
}
COSIM_LINKED CcuResult CcuLoopGroupAddLoop(CcuLoopGroup group, CcuLoop loop,
                                           const CcuLoopConfig* config) {
    return cosim::hcomm::add_loop(group, loop, cosim::hcomm::needed(config));
}
COSIM_LINKED CcuResult CcuLoopGroupAddLoopCfg(CcuLoopGroup group, CcuLoop loop,
                                              const CcuLoopCfg* config) {
    return cosim::hcomm::add_loop(group, loop, cosim::hcomm::needed(config));
}
COSIM_LINKED CcuResult CcuLoopGroupAddLoopFromVar(CcuLoopGroup group, CcuLoop loop,
                                                  CcuVariableHandle word) {
    return cosim::hcomm::carry_out("ccu_control.group_add", {group, loop, word});
}
