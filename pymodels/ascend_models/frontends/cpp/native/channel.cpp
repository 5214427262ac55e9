// The socket to Python. frontends/cpp/wire.py describes the messages.
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "runtime.h"

namespace cosim {
namespace {

constexpr size_t kQueueBytes = 1 << 16;

int descriptor = -1;

// It starts with room for its own length. It is never destroyed, since cores may outlive `main`.
std::string& queue() {
    static auto* calls = new std::string;
    return *calls;
}
size_t whole_calls = sizeof(uint64_t);  // A call that crashed half-way lies past this.

template <typename T>
void append(T value) {
    queue().append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename Transfer, typename Byte>
void transfer_all(Transfer transfer, Byte* data, size_t size) {
    while (size > 0) {
        const ssize_t done = transfer(descriptor, data, size);
        if (done > 0) {
            data += done;
            size -= done;
        } else if (done == 0 || errno != EINTR) {
            _exit(EXIT_SUCCESS);  // The run is over.
        }
    }
}

}  // namespace

void open_channel() {
    const char* number = getenv("ASCEND_COSIM_CHANNEL");
    if (number == nullptr) {
        fputs("This program runs only under ascend-cosim.\n", stderr);
        _exit(EXIT_FAILURE);
    }
    descriptor = atoi(number);
    unsetenv("ASCEND_COSIM_CHANNEL");
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    queue().reserve(2 * kQueueBytes);  // So that reporting a corrupt heap needs no allocation.
}

void replace_channel(int other) {
    close(descriptor);
    descriptor = other;
    drop_calls();
}

void send_descriptor(int sent) {
    char byte = 0;
    iovec data = {&byte, sizeof byte};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof sent)] = {};
    msghdr message = {nullptr, 0, &data, 1, control, sizeof control, 0};
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof sent);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &sent, sizeof sent);
    sendmsg(descriptor, &message, 0);
}

void queue_call(const Frames& frames, const char* name, const Word* words, size_t count) {
    end_run();
    std::string& calls = queue();
    calls.resize(whole_calls);
    const size_t name_size = strlen(name);
    append<uint16_t>(frames.count * sizeof(uint32_t));
    append<uint16_t>(name_size + 1 + 2 * count);
    calls.append(reinterpret_cast<const char*>(frames.addresses), frames.count * sizeof(uint32_t));
    calls.append(name, name_size + 1);
    for (size_t i = 0; i < count; i++) {
        append(words[i].kind);
        append(words[i].element);
    }
    for (size_t i = 0; i < count; i++) {
        append(words[i].bits);
    }
    for (size_t i = 0; i < count; i++) {
        if (words[i].data != nullptr) {
            const Unguarded open(words[i].data, words[i].bits);
            calls.append(static_cast<const char*>(words[i].data), words[i].bits);
        }
    }
    whole_calls = calls.size();
}

bool queue_is_full() { return whole_calls >= kQueueBytes; }

std::string_view queued_calls() {
    return {queue().data() + sizeof(uint64_t), whole_calls - sizeof(uint64_t)};
}

void send_calls() {
    const uint64_t size = whole_calls - sizeof size;
    memcpy(queue().data(), &size, sizeof size);
    transfer_all(REAL(write), queue().data(), whole_calls);
    drop_calls();
}

void send_bytes(const void* data, uint64_t size) {
    transfer_all(REAL(write), reinterpret_cast<const char*>(&size), sizeof size);
    transfer_all(REAL(write), static_cast<const char*>(data), size);
}

void drop_calls() { whole_calls = sizeof(uint64_t); }

Order receive(std::string& payload) {
    Order order;
    transfer_all(REAL(read), reinterpret_cast<char*>(&order), sizeof order);
    payload.resize(order.size);
    transfer_all(REAL(read), payload.data(), payload.size());
    return order;
}

}  // namespace cosim
