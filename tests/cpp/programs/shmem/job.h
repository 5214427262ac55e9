// What the SHMEM programs share. Their arguments are PES, PE and the name of a part to run.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl/acl.h"
#include "kernel_operator.h"
#include "shmem.h"

#define EXPECT(...) expect(__VA_ARGS__, #__VA_ARGS__)

inline int checks = 0, failures = 0;

inline void expect(bool holds, const char* what) {
    checks++;
    if (!holds) {
        failures++;
        printf("wrong: %s\n", what);
    }
}

struct Ring {
    int me, next, previous;
};

struct Job {
    int pes;
    Ring ring;
    const char* part;
    aclrtStream stream = nullptr;
    aclshmemx_init_attr_t attributes{};

    explicit Job(char** argv) : pes(atoi(argv[1])), part(argv[3]) {
        const int pe = atoi(argv[2]);
        ring = {pe, (pe + 1) % pes, (pe + pes - 1) % pes};
        aclInit(nullptr);
        aclrtSetDevice(pes - 1 - pe);
        aclrtCreateStream(&stream);
        attributes.my_pe = pe;
        attributes.n_pes = pes;
        attributes.local_mem_size = 1 << 20;
        strcpy(attributes.ip_port, "tcp://127.0.0.1:8998");
    }

    bool runs(const char* name) const { return strcmp(part, name) == 0; }
    void start() { aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attributes); }

    void meet() {
        aclrtSynchronizeStream(stream);
        aclshmem_barrier_all();
    }

    int finish() {
        aclshmem_finalize();
        aclrtDestroyStream(stream);
        aclrtResetDevice(pes - 1 - ring.me);
        aclFinalize();
        printf("%d checks\n", checks);
        return failures != 0 || checks == 0;
    }
};

template <typename T>
T* zeros(size_t count) {
    void* memory = aclshmem_align(64, count * sizeof(T));
    aclrtMemset(memory, count * sizeof(T), 0, count * sizeof(T));
    return static_cast<T*>(memory);
}

template <typename T, size_t Count>
T* upload(const T (&values)[Count]) {
    T* memory = static_cast<T*>(aclshmem_align(64, sizeof values));
    aclrtMemcpy(memory, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE);
    return memory;
}

template <typename T>
T download(const T* memory) {
    T value;
    aclrtMemcpy(&value, sizeof value, memory, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST);
    return value;
}
