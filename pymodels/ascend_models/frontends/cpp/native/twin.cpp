// A throwaway copy of the process, for a trial. base/confinement.py says why it is confined.
#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "runtime.h"

namespace cosim {
namespace {

void close_all_but(int kept) {
    DIR* folder = opendir("/proc/self/fd");
    while (const dirent* entry = readdir(folder)) {
        const int descriptor = atoi(entry->d_name);
        if (descriptor != kept && descriptor != dirfd(folder)) {
            close(descriptor);
        }
    }
    closedir(folder);
}

// Only a host's code can reach such memory. If it writes there, the trial ends.
void protect_shared_memory() {
    FILE* maps = fopen("/proc/self/maps", "r");
    char *start, *end, access[5];
    while (fscanf(maps, "%p-%p %4s%*[^\n]", (void**)&start, (void**)&end, access) == 3) {
        if (strcmp(access, "rw-s") == 0) {
            mprotect(start, end - start, PROT_READ);
        }
    }
    fclose(maps);
}

void confine(int channel, unsigned cpu_seconds, std::string& filter) {
    replace_channel(channel);
    close_all_but(channel);
    protect_shared_memory();
    const rlimit time = {cpu_seconds, cpu_seconds}, none = {};
    setrlimit(RLIMIT_CPU, &time);
    setrlimit(RLIMIT_CORE, &none);
    const sock_fprog program = {static_cast<uint16_t>(filter.size() / sizeof(sock_filter)),
                                reinterpret_cast<sock_filter*>(filter.data())};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

}  // namespace

// Unlike fork, this tells nobody: not the program's handlers, its waits, or its debugger.
void make_twin(unsigned cpu_seconds, std::string& filter) {
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    const long twin = syscall(SYS_clone, CLONE_UNTRACED, nullptr, nullptr, nullptr, 0);
    if (twin == 0) {
        confine(ends[1], cpu_seconds, filter);
        return;
    }
    queue_call({}, "twin", nullptr, 0);
    send_calls();
    send_descriptor(ends[0]);
    close(ends[0]);
    close(ends[1]);
    while (twin > 0 && syscall(SYS_wait4, twin, nullptr, __WCLONE, nullptr) < 0 && errno == EINTR) {
    }
}

}  // namespace cosim
