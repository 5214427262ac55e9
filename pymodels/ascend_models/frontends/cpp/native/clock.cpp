// The host's clocks and sleeps, which follow simulated time. So a time-out of the program's own
// does not depend on how fast the simulator is.
#include <sched.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "runtime.h"

namespace cosim {
namespace {

constexpr int64_t kSecond = 1'000'000'000, kMicrosecond = 1000;
// A loop may be waiting for something outside the run, so a sleep takes a little real time too.
constexpr int64_t kMostRealSleep = 5'000'000;

timespec as_timespec(int64_t time) { return {time / kSecond, time % kSecond}; }

int sleep_for(int64_t time) {
    if (is_scheduled()) {
        ask_number("host_clock.sleep", {number(std::max<int64_t>(time, 0))});
        time = std::min(time, kMostRealSleep);
    }
    const timespec real = as_timespec(std::max<int64_t>(time, 0));
    return REAL(nanosleep)(&real, nullptr);
}

}  // namespace

// A forked child has to inherit it, so it is read at the start.
int64_t epoch() {
    static const int64_t start = time(nullptr) * kSecond;
    return start;
}

int64_t host_time() { return epoch() + ask_number("host_clock.read", {}); }

}  // namespace cosim

using namespace cosim;

INTERPOSED int clock_gettime(clockid_t clock, timespec* time) noexcept {
    const bool is_cpu_time =
        clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
    if (is_cpu_time || !is_scheduled()) {
        return REAL(clock_gettime)(clock, time);
    }
    *time = as_timespec(host_time());
    return 0;
}

INTERPOSED int gettimeofday(timeval* time, struct timezone*) noexcept {
    timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *time = {now.tv_sec, now.tv_nsec / kMicrosecond};
    return 0;
}

INTERPOSED int nanosleep(const timespec* time, timespec*) { return sleep_for(nanoseconds(*time)); }
INTERPOSED int usleep(useconds_t microseconds) { return sleep_for(microseconds * kMicrosecond); }
INTERPOSED unsigned sleep(unsigned seconds) { return sleep_for(seconds * kSecond); }
INTERPOSED int sched_yield() noexcept { return sleep_for(0); }
