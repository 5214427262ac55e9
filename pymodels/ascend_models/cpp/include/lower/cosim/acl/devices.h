// Initialisation, devices and contexts.
#pragma once

#include "cosim/acl/base.h"

enum aclrtRunMode { ACL_DEVICE, ACL_HOST };

enum aclrtLastErrLevel { ACL_RT_THREAD_LEVEL };
enum aclrtDevAttr {
    ACL_DEV_ATTR_AICORE_CORE_NUM = 101,
    ACL_DEV_ATTR_CUBE_CORE_NUM = 102,
    ACL_DEV_ATTR_VECTOR_CORE_NUM = 201,
};

inline aclError aclInit(const char* /* configuration */) {
    return cosim::succeed("runtime.initialise");
}
inline aclError aclFinalize() { return cosim::succeed("runtime.finalise"); }

inline aclError aclrtSetDevice(int32_t device) {
    return cosim::succeed("runtime.set_device", {device});
}
inline aclError aclrtResetDevice(int32_t device) {
    return cosim::succeed("runtime.reset_device", {device});
}
inline aclError aclrtResetDeviceForce(int32_t device) {
    return cosim::succeed("runtime.reset_device", {device, true});
}
inline aclError aclrtGetDeviceInfo(uint32_t /* device */, aclrtDevAttr attribute, int64_t* value) {
    const bool is_vectors = attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM;
    return cosim::give(value, is_vectors ? "runtime.get_vector_count" : "runtime.get_cube_count");
}
inline aclError aclrtGetDevice(int32_t* device) {
    return cosim::give(device, "runtime.get_device");
}
inline aclError aclrtGetDeviceCount(uint32_t* count) {
    return cosim::give(count, "runtime.get_device_count");
}

inline aclError aclrtGetRunMode(aclrtRunMode* mode) {
    *mode = ACL_HOST;
    return ACL_SUCCESS;
}

inline const char* aclrtGetSocName() {
    static char name[32];
    cosim::ask_into(name, sizeof name - 1, "runtime.get_soc_name");
    return name;
}

// No call returns an error, so there is never a message.
inline const char* aclGetRecentErrMsg() { return nullptr; }
inline aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }

inline aclError aclrtGetHardwareSyncAddr(void** address) {
    return cosim::give(address, "acl.get_hardware_sync_addr");
}

// All the contexts of a device are alike.
inline aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
    return cosim::give(context, "runtime.create_context", {device});
}
inline aclError aclrtGetCurrentContext(aclrtContext* context) {
    return cosim::give(context, "runtime.get_context");
}
inline aclError aclrtSetCurrentContext(aclrtContext context) {
    return cosim::succeed("runtime.set_context", {cosim::handle(context)});
}
inline aclError aclrtDestroyContext(aclrtContext context) {
    return cosim::succeed("runtime.destroy_context", {cosim::handle(context)});
}
