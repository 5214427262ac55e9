// The host's side of the CCU: instances, which hold resources, and registering and launching.
#pragma once

#include "cosim/ccu/calls.h"

namespace cosim::hcomm {

// For a call that a program may expect to fail. Python gives a handle, or 0 if there is no room.
inline CcuResult fetch_if_available(uint64_t* result, const char* name,
                                    std::initializer_list<Value> values) {
    fetch(result, name, values);
    return *result != 0 ? CCU_SUCCESS : CCU_E_UNAVAIL;
}

}  // namespace cosim::hcomm

// Descriptors of resources.

COSIM_LINKED CcuResult HcommCcuInsResDescCreate(uint32_t die, HcommCcuResDescHandle* descriptor) {
    return cosim::hcomm::fetch(descriptor, "ccu_instances.create_descriptor", {die});
}
COSIM_LINKED CcuResult HcommCcuInsResDescDestroy(HcommCcuResDescHandle descriptor) {
    return cosim::hcomm::carry_out("ccu_instances.destroy_descriptor", {descriptor});
}
COSIM_LINKED CcuResult HcommCcuInsResDescQueryDieId(HcommCcuResDescHandle descriptor,
                                                    uint32_t* die) {
    return cosim::hcomm::fetch(die, "ccu_instances.die_of", {descriptor});
}
COSIM_LINKED CcuResult HcommCcuInsResDescSetNum(HcommCcuResDescHandle descriptor,
                                                HcommCcuResType type, uint32_t count) {
    return cosim::hcomm::carry_out("ccu_instances.set_count", {descriptor, type, count});
}
COSIM_LINKED CcuResult HcommCcuInsResDescQueryNum(HcommCcuResDescHandle descriptor,
                                                  HcommCcuResType type, uint32_t* count) {
    return cosim::hcomm::fetch(count, "ccu_instances.get_count", {descriptor, type});
}
COSIM_LINKED CcuResult HcommCcuQueryRemainResDesc(HcommCcuResDescHandle descriptor) {
    return cosim::hcomm::carry_out("ccu_instances.describe_free", {descriptor});
}
COSIM_LINKED CcuResult HcommCcuInsQueryResDesc(CcuInsHandle instance,
                                               HcommCcuResDescHandle descriptor) {
    return cosim::hcomm::carry_out("ccu_instances.describe", {instance, descriptor});
}

// Instances.

COSIM_LINKED CcuResult HcommCcuInsCreate(const HcommCcuResDescHandle* descriptors, uint32_t count,
                                         CcuInsHandle* instance) {
    return cosim::hcomm::fetch_if_available(instance, "ccu_instances.create",
                                            {cosim::hcomm::words(descriptors, count)});
}
// The vendor's takes every die that is enabled, whichever are listed.
COSIM_LINKED CcuResult HcommCcuInsCreateDefault(const uint32_t*, uint32_t, CcuInsHandle* instance) {
    return cosim::hcomm::fetch_if_available(instance, "ccu_instances.create_default", {});
}
COSIM_LINKED CcuResult HcommCcuInsDestroy(CcuInsHandle instance) {
    return cosim::hcomm::carry_out("ccu_instances.destroy", {instance});
}

// Kernels.

COSIM_LINKED CcuResult HcommCcuKernelRegisterStart(CcuInsHandle instance) {
    return cosim::hcomm::carry_out("ccu_host.start_round", {instance});
}

COSIM_LINKED CcuResult HcommCcuKernelRegister(CcuInsHandle instance, uint32_t die, const char* name,
                                              const void* function, const void** arguments,
                                              uint32_t count, CcuKernelHandle* kernel) {
    using namespace cosim::hcomm;
    if (function == nullptr || count > 1 || (count == 1 && needed(arguments) == nullptr)) {
        cosim::refuse(
            "a CCU kernel is a function of no argument, or of one pointer that is not null");
    }
    cosim::tell("ccu_host.begin_kernel", {instance});
    const CcuResult result = count == 0 ? ((CcuResult (*)())function)()
                                        : ((CcuResult (*)(const void*))function)(arguments[0]);
    if (result != CCU_SUCCESS) {
        cosim::tell("ccu_host.abandon_round", {instance});
        return result;
    }
    return fetch_if_available(kernel, "ccu_host.end_kernel",
                              {instance, die, cosim::text(name != nullptr ? name : "")});
}

COSIM_LINKED CcuResult HcommCcuKernelRegisterEnd(CcuInsHandle instance) {
    return cosim::hcomm::carry_out("ccu_host.end_round", {instance});
}

COSIM_LINKED CcuResult HcommCcuGetTaskArgsNum(CcuKernelHandle kernel, uint32_t* count) {
    return cosim::hcomm::fetch(count, "ccu_host.argument_count", {kernel});
}

COSIM_LINKED CcuResult HcommCcuGetMemToken(uint64_t address, uint64_t size, uint64_t* token) {
    return cosim::hcomm::fetch(token, "ccu_host.token", {cosim::Value('B', address), size});
}

// A thread's handle is its stream's.
COSIM_LINKED CcuResult HcommCcuKernelLaunch(ThreadHandle thread, CcuKernelHandle kernel,
                                            const void* arguments, uint32_t count) {
    if (thread == 0) {
        cosim::refuse("a launch needs a thread, such as HcclThreadAcquireWithStream gives");
    }
    return cosim::hcomm::carry_out("ccu_host.launch",
                                   {thread, kernel, cosim::hcomm::words(arguments, count)});
}
