// The host's side of `kernel<<<...>>>(...)`. clang compiles that into calls of CUDA's names.
#include <algorithm>
#include <map>

#include "runtime.h"

namespace {

struct Wrapper {
    int32_t magic, version;
    const char* unit;  // In place of a GPU's binary, the compiler driver embeds the file's id.
};

struct Kernel {
    const char* unit;
    const char* symbol;
};

struct Launch {
    uint32_t blocks;
    void* stream;
    std::string arguments;  // Each behind its size.
};

std::map<const void*, Kernel>& kernels_by_stub() {
    static auto* kernels = new std::map<const void*, Kernel>;
    return *kernels;
}

// A stack, since working out one launch's arguments may make another launch.
std::vector<Launch>& launches() {
    static auto* pending = new std::vector<Launch>;
    return *pending;
}

}  // namespace

extern "C" {

const void* __cudaRegisterFatBinary(const Wrapper* wrapper) { return wrapper->unit; }

int __cudaRegisterFunction(const char* unit, const void* stub, const char* symbol) {
    kernels_by_stub()[stub] = {unit, symbol};
    return 0;
}

// The host cannot reach device variables by name, and nothing was loaded that could be unloaded.
void __cudaRegisterVar() {}
void __cudaUnregisterFatBinary() {}

int cudaConfigureCall(uint32_t blocks, void*, void* stream) {
    launches().push_back({blocks, stream, {}});
    return 0;
}

int cudaSetupArgument(const void* argument, uint64_t size, size_t) {
    if (!launches().empty()) {
        std::string& arguments = launches().back().arguments;
        arguments.append(reinterpret_cast<const char*>(&size), sizeof size);
        arguments.append(static_cast<const char*>(argument), size);
    }
    return 0;
}

int cudaLaunch(const void* stub) {
    using namespace cosim;
    // The stub's own line is the kernel's first, and the launch is in its caller.
    Frames frames = callers(nullptr);
    const auto in_stub = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    frames.count =
        std::remove(frames.addresses, frames.addresses + frames.count, in_stub) - frames.addresses;
    if (launches().empty()) {
        fail(frames, "misuse",
             "a kernel was called through a pointer; launch it with <<<blocks, nullptr, stream>>>");
    }
    const Launch launch = std::move(launches().back());
    launches().pop_back();
    const Kernel kernel = kernels_by_stub().at(stub);
    const Word words[] = {text(kernel.unit), text(kernel.symbol), number(launch.blocks),
                          address(launch.stream),
                          bytes(launch.arguments.data(), launch.arguments.size())};
    ask(nullptr, frames, "runtime.launch", words, std::size(words));
    return 0;
}

}  // extern "C"
