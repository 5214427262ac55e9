// MPI, for a program that includes mpi.h and for one that loads the library as it runs.
#include "mpi.h"

#include <dlfcn.h>
#include <stdio.h>

#include "acl/acl.h"

namespace {

size_t bytes_of(int count, MPI_Datatype type) {
    if (type >> 24 != MPI_BYTE >> 24) {
        cosim::refuse("ascend-cosim does not model an MPI type other than MPICH's basic ones");
    }
    if (count < 0) {
        cosim::refuse("the count of an MPI call is negative");
    }
    return static_cast<size_t>(count) * (type >> 8 & 0xFF);
}

cosim::Value content(const void* buffer, size_t size) {
    if (size > 0 && (buffer == nullptr || cosim::is_device_address(buffer))) {
        cosim::refuse("the buffer of an MPI call must be the host's own memory");
    }
    cosim::use_host_memory(buffer, size, false);
    return cosim::bytes(buffer, size);
}

char our_library;  // Its address is the handle that dlopen gives for any MPI.

}  // namespace

#pragma clang attribute push(__attribute__((weak)), apply_to = function)

int MPI_Init(int*, char***) { return cosim::succeed("mpi_calls.initialise"); }
int MPI_Initialized(int* flag) { return cosim::give(flag, "mpi_calls.is_initialised"); }
int MPI_Finalize() { return cosim::succeed("mpi_calls.finalise"); }
int MPI_Abort(MPI_Comm, int status) { exit(status == 0 ? EXIT_FAILURE : status); }
int MPI_Comm_rank(MPI_Comm comm, int* rank) { return cosim::give(rank, "mpi_calls.rank", {comm}); }
int MPI_Comm_size(MPI_Comm comm, int* size) { return cosim::give(size, "mpi_calls.size", {comm}); }
int MPI_Barrier(MPI_Comm comm) { return cosim::succeed("mpi_calls.barrier", {comm}); }

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
    const size_t size = bytes_of(count, type);
    cosim::ask_into(buffer, size, "mpi_calls.broadcast", {comm, content(buffer, size), root});
    return MPI_SUCCESS;
}

int MPI_Allgather(const void* own, int own_count, MPI_Datatype own_type, void* all, int each_count,
                  MPI_Datatype each_type, MPI_Comm comm) {
    const size_t each = bytes_of(each_count, each_type);
    const size_t rank = cosim::ask<int>("mpi_calls.rank", {comm});
    const size_t ranks = cosim::ask<int>("mpi_calls.size", {comm});
    content(all, ranks * each);
    const cosim::Value part = own == MPI_IN_PLACE
                                  ? content(static_cast<char*>(all) + rank * each, each)
                                  : content(own, bytes_of(own_count, own_type));
    cosim::ask_into(all, ranks * each, "mpi_calls.all_gather", {comm, part, each});
    return MPI_SUCCESS;
}

#pragma clang attribute pop

// The linker sends the program's calls of these three here.
extern "C" {

decltype(dlopen) __real_dlopen;
decltype(dlsym) __real_dlsym;
decltype(dlclose) __real_dlclose;

void* __wrap_dlopen(const char* file, int mode) {
    const bool is_mpi = file != nullptr && strncmp(basename(file), "libmpi", 6) == 0;
    return is_mpi ? &our_library : __real_dlopen(file, mode);
}

// A program may take a missing call for one that it can do without, and then pass by chance.
void* __wrap_dlsym(void* library, const char* name) {
    void* found = __real_dlsym(library == &our_library ? RTLD_DEFAULT : library, name);
    if (library == &our_library && found == nullptr) {
        char reason[128];
        snprintf(reason, sizeof reason, "ascend-cosim does not model %s", name);
        cosim::refuse(reason);
    }
    return found;
}

int __wrap_dlclose(void* library) { return library == &our_library ? 0 : __real_dlclose(library); }
}
