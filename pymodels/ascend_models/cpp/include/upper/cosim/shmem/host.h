// The host's transfers, signals and waits. Each runs as a kernel, on SHMEM's stream or the
// caller's.
#pragma once

#include "cosim/shmem/families.h"

COSIM_HOST_COPY_TYPES(COSIM_TYPED_COPIES, COSIM_HOST, size_t)
COSIM_UNTYPED_COPIES(COSIM_HOST, size_t, put)
COSIM_UNTYPED_COPIES(COSIM_HOST, size_t, get)

COSIM_HOST_COPY_TYPES(COSIM_TYPED_SIGNALLING_PUT, COSIM_HOST, uint8_t, )
COSIM_HOST_COPY_TYPES(COSIM_TYPED_SIGNALLING_PUT, COSIM_HOST, uint8_t, _nbi)
COSIM_WIDTHS(COSIM_SIZED_SIGNALLING_PUT, COSIM_HOST, )
COSIM_WIDTHS(COSIM_SIZED_SIGNALLING_PUT, COSIM_HOST, _nbi)
COSIM_SIGNALLING_PUT(aclshmemx_putmem_signal, void, void, COSIM_HOST, "putmem_signal", 1)
COSIM_SIGNALLING_PUT(aclshmemx_putmem_signal_nbi, void, void, COSIM_HOST, "putmem_signal_nbi", 1)

COSIM_HOST void aclshmem_signal_wait_until(int32_t* sig_addr, int cmp, int32_t value) {
    cosim::shmem::call("shmem.signal_wait_until", sig_addr, cmp, value);
}

namespace cosim::shmem {

// The vendor's kernel stores the result itself, so the last parameter points to device memory.
template <typename T, typename... Arguments>
void store_result(T* res_out, const char* name, Arguments... arguments) {
    if (!is_device_address(res_out)) {
        refuse("res_out must point to device memory, since a kernel stores the result");
    }
    const T result = call<T>(name, arguments...);
    call("acl.write", static_cast<void*>(res_out), bytes(&result, sizeof result));
}

}  // namespace cosim::shmem

#define COSIM_STORING(RESULT, FUNCTION, CALL, ARGUMENTS, ...)              \
    COSIM_HOST void FUNCTION(__VA_ARGS__, RESULT* res_out) {               \
        cosim::shmem::store_result(res_out, CALL, COSIM_SPREAD ARGUMENTS); \
    }
COSIM_WAIT_TYPES(COSIM_WAITS, COSIM_HOST, COSIM_STORING)
#undef COSIM_STORING

COSIM_HOST void aclshmemx_putmem_on_stream(void* dst, void* src, size_t size, int pe,
                                           aclrtStream stream) {
    cosim::shmem::call("shmem.putmem_on_stream", dst, src, size, pe, cosim::handle(stream));
}

COSIM_HOST void aclshmemx_getmem_on_stream(void* dst, void* src, size_t size, int pe,
                                           aclrtStream stream) {
    cosim::shmem::call("shmem.getmem_on_stream", dst, src, size, pe, cosim::handle(stream));
}

COSIM_HOST void aclshmemx_quiet_on_stream(aclrtStream stream) {
    cosim::shmem::call("shmem.quiet_on_stream", cosim::handle(stream));
}

COSIM_HOST void aclshmemx_signal_op_on_stream(int32_t* sig_addr, int32_t signal, int sig_op, int pe,
                                              aclrtStream stream) {
    cosim::shmem::call("shmem.signal_op_on_stream", sig_addr, signal, sig_op, pe,
                       cosim::handle(stream));
}

COSIM_HOST void aclshmemx_signal_wait_until_on_stream(int32_t* sig_addr, int cmp, int32_t value,
                                                      aclrtStream stream) {
    cosim::shmem::call("shmem.signal_wait_until_on_stream", sig_addr, cmp, value,
                       cosim::handle(stream));
}

COSIM_HOST void aclshmemx_barrier_on_stream(aclshmem_team_t team, aclrtStream stream) {
    cosim::shmem::call("shmem.barrier_on_stream", team, cosim::handle(stream));
}

COSIM_HOST void aclshmemx_barrier_all_on_stream(aclrtStream stream) {
    cosim::shmem::call("shmem.barrier_all_on_stream", cosim::handle(stream));
}

COSIM_HOST void aclshmemx_handle_wait(aclshmem_handle_t handle, aclrtStream stream) {
    cosim::shmem::call("shmem.handle_wait", handle.team_id, cosim::handle(stream));
}
