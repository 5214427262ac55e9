// A device, a stream and some memory, for the tests' programs.
#pragma once

#include <assert.h>

#include "acl/acl.h"
#include "kernel_operator.h"

struct Device {
    aclrtStream stream = nullptr;

    Device() {
        aclInit(nullptr);
        aclrtSetDevice(0);
        aclrtCreateStream(&stream);
    }

    template <typename T>
    T* zeros(size_t count) {
        void* memory = nullptr;
        aclrtMalloc(&memory, count * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemset(memory, count * sizeof(T), 0, count * sizeof(T));
        return static_cast<T*>(memory);
    }

    template <typename T>
    T read(const T* element) {
        T value;
        aclrtMemcpy(&value, sizeof value, element, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST);
        return value;
    }

    void wait() { aclrtSynchronizeStream(stream); }
};

__aicore__ inline void write_back() { dcci(nullptr, ENTIRE_DATA_CACHE); }
