// Device memory, page-locked host memory, and the copies between them.
#pragma once

#include "cosim/acl/streams.h"

enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
    ACL_MEMCPY_DEFAULT,
    ACL_MEMCPY_INNER_DEVICE_TO_DEVICE = 6,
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

enum aclrtMemAttr { ACL_DDR_MEM, ACL_HBM_MEM };

// Nor has the module that an allocation is counted under.
enum aclrtMallocAttrType { ACL_RT_MEM_ATTR_RSV, ACL_RT_MEM_ATTR_MODULE_ID };
union aclrtMallocAttrValue {
    uint16_t moduleId;
    uint8_t rsv[8];
};
struct aclrtMallocAttribute {
    aclrtMallocAttrType attr;
    aclrtMallocAttrValue value;
};
struct aclrtMallocConfig {
    aclrtMallocAttribute* attrs;
    size_t numAttrs;
};

namespace cosim {

inline void require_room(size_t room, size_t count) {
    if (count > room) {
        tell("runtime.refuse_count", {room, count});
    }
}

// The host's memory is native, so only the runtime's own calls can keep to its bounds.
inline void use_host_memory(const void* start, size_t count, bool is_write) {
    if (!is_device_address(start)) {
        tell("host_memory.use", {handle(start), count, is_write});
    }
}

inline bool is_pageable(const void* start) {
    return !is_device_address(start) && !ask<bool>("host_memory.is_pinned", {handle(start)});
}

inline void require_pitches(size_t dpitch, size_t spitch, size_t width, size_t height) {
    if (width > dpitch || width > spitch || height > 5 << 20) {
        refuse(
            "a 2D copy has at most 5,242,880 rows, and neither pitch can be less than its width");
    }
}

}  // namespace cosim

inline aclError aclrtMalloc(void** memory, size_t size, aclrtMemMallocPolicy) {
    return cosim::give(memory, "acl.malloc", {size});
}
inline aclError aclrtFree(void* memory) { return cosim::succeed("acl.free", {memory}); }

inline aclError aclrtMallocHost(void** memory, size_t size) {
    if (size == 0) {
        cosim::refuse("aclrtMallocHost needs a size of at least 1");
    }
    constexpr size_t kPage = 4096;  // It has pages of its own, which can be guarded.
    if (size > SIZE_MAX - kPage || posix_memalign(memory, kPage, (size + kPage) & -kPage) != 0) {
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
    cosim::use_host_memory(dst, count, true);
    cosim::use_host_memory(src, count, false);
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
    cosim::use_host_memory(memory, count, true);
    memset(memory, value, count);
    return ACL_SUCCESS;
}

inline aclError aclrtMemcpy2d(void* dst, size_t dpitch, const void* src, size_t spitch,
                              size_t width, size_t height, aclrtMemcpyKind kind) {
    cosim::require_pitches(dpitch, spitch, width, height);
    if (cosim::is_device_address(dst) == cosim::is_device_address(src)) {
        cosim::refuse("aclrtMemcpy2d copies only between the host and the device");
    }
    for (size_t row = 0; row < height; row++) {
        aclrtMemcpy(static_cast<char*>(dst) + row * dpitch, width,
                    static_cast<const char*>(src) + row * spitch, width, kind);
    }
    return ACL_SUCCESS;
}

// With host memory that is not page-locked, the vendor's runtime waits for the stream, and copies.
inline aclError aclrtMemcpy2dAsync(void* dst, size_t dpitch, const void* src, size_t spitch,
                                   size_t width, size_t height, aclrtMemcpyKind kind,
                                   aclrtStream stream) {
    cosim::require_pitches(dpitch, spitch, width, height);
    if (width == 0 || height == 0) {
        return ACL_SUCCESS;
    }
    if (dst == nullptr || src == nullptr) {
        cosim::tell("runtime.refuse_null");
    }
    if (!cosim::is_device_address(dst) && !cosim::is_device_address(src)) {
        cosim::refuse("a stream cannot copy from host memory to host memory; use aclrtMemcpy");
    }
    if (cosim::is_pageable(dst) || cosim::is_pageable(src)) {
        aclrtSynchronizeStream(stream);
        return aclrtMemcpy2d(dst, dpitch, src, spitch, width, height, kind);
    }
    using cosim::handle;
    return cosim::succeed("host_memory.copy", {handle(dst), dpitch, handle(src), spitch, width,
                                               height, handle(stream)});
}

inline aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                                 aclrtMemcpyKind kind, aclrtStream stream) {
    cosim::require_room(destMax, count);
    return aclrtMemcpy2dAsync(dst, count, src, count, count, 1, kind, stream);
}

inline aclError aclrtMemsetAsync(void* memory, size_t maxCount, int32_t value, size_t count,
                                 aclrtStream stream) {
    cosim::require_room(maxCount, count);
    if (cosim::is_pageable(memory)) {
        cosim::refuse("aclrtMemsetAsync needs device memory, or host memory from aclrtMallocHost");
    }
    return cosim::succeed("host_memory.fill",
                          {cosim::handle(memory), value & 0xFF, count, cosim::handle(stream)});
}

inline aclError aclrtMallocWithCfg(void** memory, size_t size, aclrtMemMallocPolicy policy,
                                   aclrtMallocConfig*) {
    return aclrtMalloc(memory, size, policy);
}
template <typename T>
aclError aclrtMalloc(T** memory, size_t size, aclrtMemMallocPolicy policy,
                     aclrtMallocConfig* = nullptr) {
    return aclrtMallocWithCfg(reinterpret_cast<void**>(memory), size, policy, nullptr);
}
template <typename T>
aclError aclrtMalloc(T** memory, size_t size, aclrtMallocConfig* = nullptr) {
    return aclrtMalloc(memory, size, ACL_MEM_MALLOC_HUGE_FIRST);
}
template <typename T>
aclError aclrtMallocHost(T** memory, size_t size, aclrtMallocConfig* = nullptr) {
    return aclrtMallocHost(reinterpret_cast<void**>(memory), size);
}

inline aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free_bytes, size_t* total_bytes) {
    size_t both[2];
    cosim::ask_into(both, sizeof both, "runtime.get_memory_info");
    *free_bytes = both[0];
    *total_bytes = both[1];
    return ACL_SUCCESS;
}
