// The host runtime. A call that the vendor's would refuse is a finding, so each returns success.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "cosim/call.h"

using aclError = int;
using aclrtStream = void*;
using aclrtEvent = void*;
using aclrtContext = void*;
using aclrtDrvMemHandle = void*;
using aclFloat16 = uint16_t;

constexpr aclError ACL_SUCCESS = 0, ACL_ERROR_NONE = 0, ACL_ERROR_INVALID_PARAM = 100000,
                   ACL_ERROR_BAD_ALLOC = 200000, ACL_ERROR_FAILURE = 500001;

enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
    ACL_MEMCPY_DEFAULT,
};

// The page size has no effect here.
enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST,
    ACL_MEM_MALLOC_HUGE_ONLY,
    ACL_MEM_MALLOC_NORMAL_ONLY,
    ACL_MEM_MALLOC_HUGE_FIRST_P2P,
    ACL_MEM_MALLOC_HUGE_ONLY_P2P,
    ACL_MEM_MALLOC_NORMAL_ONLY_P2P,
    ACL_MEM_MALLOC_HUGE1G_ONLY,
    ACL_MEM_MALLOC_HUGE1G_ONLY_P2P,
    ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100,
    ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000,
};

// No call that is modelled takes these two, but programs declare ones that do.
enum aclDataType {
    ACL_DT_UNDEFINED = -1,
    ACL_FLOAT,
    ACL_FLOAT16,
    ACL_INT8,
    ACL_INT32,
    ACL_UINT8,
    ACL_INT16 = 6,
    ACL_UINT16,
    ACL_UINT32,
    ACL_INT64,
    ACL_UINT64,
    ACL_DOUBLE,
    ACL_BOOL,
    ACL_BF16 = 27,
};
enum aclFormat { ACL_FORMAT_UNDEFINED = -1, ACL_FORMAT_NCHW, ACL_FORMAT_NHWC, ACL_FORMAT_ND };

enum aclrtRunMode { ACL_DEVICE, ACL_HOST };

namespace cosim {

inline aclError succeed(const char* name, std::initializer_list<Value> values = {}) {
    tell(name, values);
    return ACL_SUCCESS;
}

template <typename T>
aclError give(T* result, const char* name, std::initializer_list<Value> values = {}) {
    if (result == nullptr) {
        refuse("the pointer that is to receive the result is null");
    }
    *result = ask<T>(name, values);
    return ACL_SUCCESS;
}

inline void require_room(size_t room, size_t count) {
    if (count > room) {
        tell("runtime.refuse_count", {room, count});
    }
}

// The host's memory is native, so only the runtime's own calls can keep to its bounds.
inline void check_host_range(const void* start, size_t count) {
    if (!is_device_address(start)) {
        tell("host_memory.check_range", {handle(start), count});
    }
}

}  // namespace cosim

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
inline aclError aclrtGetDevice(int32_t* device) {
    return cosim::give(device, "runtime.get_device");
}
inline aclError aclrtGetDeviceCount(uint32_t* count) {
    return cosim::give(count, "runtime.get_device_count");
}
inline aclError aclrtSynchronizeDevice() { return cosim::succeed("acl.synchronize_device"); }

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

inline aclError aclrtGetHardwareSyncAddr(void** address) {
    return cosim::give(address, "acl.get_hardware_sync_addr");
}

// A PE has one device, so all its contexts are alike.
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

inline aclError aclrtMalloc(void** memory, size_t size, aclrtMemMallocPolicy) {
    return cosim::give(memory, "acl.malloc", {size});
}
inline aclError aclrtFree(void* memory) { return cosim::succeed("acl.free", {memory}); }

inline aclError aclrtMallocHost(void** memory, size_t size) {
    if (size == 0) {
        cosim::refuse("aclrtMallocHost needs a size of at least 1");
    }
    if (posix_memalign(memory, 64, size) != 0) {
        return ACL_ERROR_BAD_ALLOC;
    }
    return cosim::succeed("host_memory.add", {cosim::handle(*memory), size});
}

inline aclError aclrtFreeHost(void* memory) {
    if (cosim::is_device_address(memory)) {
        cosim::refuse("aclrtFreeHost was given device memory; free that with aclrtFree");
    }
    cosim::tell("host_memory.remove", {cosim::handle(memory)});
    free(memory);
    return ACL_SUCCESS;
}

// The addresses decide the direction, as they do in the vendor's runtime.
inline aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                            aclrtMemcpyKind) {
    cosim::require_room(destMax, count);
    if (count == 0) {
        return ACL_SUCCESS;
    }
    if (dst == nullptr || src == nullptr) {
        cosim::tell("runtime.refuse_null");
    }
    cosim::check_host_range(dst, count);
    cosim::check_host_range(src, count);
    if (cosim::is_device_address(dst) && cosim::is_device_address(src)) {
        cosim::tell("runtime.copy_on_device", {dst, src, count});
    } else if (cosim::is_device_address(dst)) {
        cosim::tell("acl.write", {dst, cosim::bytes(src, count)});
    } else if (cosim::is_device_address(src)) {
        cosim::ask_into(dst, count, "acl.read", {src, count});
    } else {
        memmove(dst, src, count);
    }
    return ACL_SUCCESS;
}

inline aclError aclrtMemset(void* memory, size_t maxCount, int32_t value, size_t count) {
    cosim::require_room(maxCount, count);
    if (memory == nullptr || cosim::is_device_address(memory)) {
        return cosim::succeed("acl.memset", {memory, value & 0xFF, count});
    }
    cosim::check_host_range(memory, count);
    memset(memory, value, count);
    return ACL_SUCCESS;
}

inline aclError aclrtCreateStream(aclrtStream* stream) {
    return cosim::give(stream, "acl.create_stream");
}
inline aclError aclrtDestroyStream(aclrtStream stream) {
    return cosim::succeed("acl.destroy_stream", {cosim::handle(stream)});
}
inline aclError aclrtSynchronizeStream(aclrtStream stream) {
    return cosim::succeed("acl.synchronize_stream", {cosim::handle(stream)});
}

// A wait that never ends is a deadlock here, whatever its time-out.
inline aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t /* milliseconds */) {
    return aclrtSynchronizeStream(stream);
}

inline aclError aclrtCreateEvent(aclrtEvent* event) {
    return cosim::give(event, "acl.create_event");
}
inline aclError aclrtDestroyEvent(aclrtEvent event) {
    return cosim::succeed("runtime.destroy_event", {cosim::handle(event)});
}
inline aclError aclrtSynchronizeEvent(aclrtEvent event) {
    return cosim::succeed("acl.synchronize_event", {cosim::handle(event)});
}
inline aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) {
    return cosim::succeed("acl.record_event", {cosim::handle(event), cosim::handle(stream)});
}
inline aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) {
    return cosim::succeed("acl.stream_wait_event", {cosim::handle(stream), cosim::handle(event)});
}
