// The calls in which a host thread waits for another. Only one runs at a time, so where the C
// library would block, these give the turn away. They also tell the checker what orders threads.
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <utility>

#include "runtime.h"

namespace cosim {
namespace {

constexpr unsigned kNotesOfOneTurn = 10'000;
constexpr int64_t kNanosecondsForRelatives = 1'000'000'000;
constexpr int kMillisecondsForStrangers = 2000;

// The objects that the running thread has used since its last call, each once.
struct Objects {
    uint64_t addresses[64];
    size_t count;

    void add(const volatile void* object) {
        const auto address = reinterpret_cast<uint64_t>(object);
        if (std::find(addresses, addresses + count, address) == addresses + count) {
            addresses[count++] = address;
        }
    }
    bool is_full() const { return count == std::size(addresses); }
    Word take() { return bytes(addresses, sizeof *addresses * std::exchange(count, 0)); }
};
Objects acquisitions, releases;
unsigned notes = 0;

void note(Objects& objects, const volatile void* object, bool is_urgent) {
    objects.add(object);
    const bool may_be_spinning = ++notes > kNotesOfOneTurn;
    if (is_urgent || may_be_spinning || objects.is_full()) {
        const Word word = number(may_be_spinning);
        const int error = errno;
        ask(nullptr, {}, "threads.go_on", &word, 1);
        errno = error;
    }
}

bool takes_turns() { return has_company && is_scheduled(); }

// `attempt` gives `busy` where the blocking call would wait.
template <typename Attempt>
int take(const volatile void* object, const char* what, int busy, Attempt attempt,
         const timespec* deadline = nullptr) {
    int error;
    while ((error = attempt()) == busy) {
        if (!await_release(object, what, deadline ? nanoseconds(*deadline) : kForever)) {
            return ETIMEDOUT;
        }
    }
    acquired(object);
    return error;
}

int take_mutex(pthread_mutex_t* mutex, const timespec* deadline) {
    return take(
        mutex, "for a mutex", EBUSY, [&] { return REAL(pthread_mutex_trylock)(mutex); }, deadline);
}

int take_semaphore(sem_t* semaphore, const timespec* deadline) {
    const auto attempt = [&] { return REAL(sem_trywait)(semaphore) == 0 ? 0 : errno; };
    const int error = take(semaphore, "for a semaphore", EAGAIN, attempt, deadline);
    return error == 0 ? 0 : (errno = error, -1);
}

int await_condition(pthread_cond_t* condition, pthread_mutex_t* mutex, int64_t deadline) {
    pthread_mutex_unlock(mutex);
    const bool is_woken = await_release(condition, "on a condition variable", deadline);
    pthread_mutex_lock(mutex);
    return is_woken ? 0 : ETIMEDOUT;
}

// What stands for a pipe or a socket: a number that no address has. The two ends of a socket have
// nothing in common that we could see, so all sockets count as one.
const void* stream_object(int descriptor) {
    struct stat status;
    if (!takes_turns() || fstat(descriptor, &status) != 0 ||
        !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
        return nullptr;
    }
    return reinterpret_cast<const void*>(1ULL << 63 | (S_ISFIFO(status.st_mode) * status.st_ino));
}

// The writer may be a program that we do not schedule, so that gets some real time too.
void await_input(int descriptor, int flags = 0) {
    const void* object = stream_object(descriptor);
    if (object == nullptr) {
        return;
    }
    const char* what = "for input from a pipe or a socket";
    const bool blocks = !(flags & MSG_DONTWAIT) && !(fcntl(descriptor, F_GETFL) & O_NONBLOCK);
    for (pollfd input = {descriptor, POLLIN, 0}; blocks && poll(&input, 1, 0) == 0;) {
        if (!await_release(object, what, host_time() + kNanosecondsForRelatives) &&
            poll(&input, 1, kMillisecondsForStrangers) == 0) {
            await_release(object, what);
        }
    }
    acquired(object);
}

ssize_t sent(int descriptor, ssize_t size) {
    if (const void* object = size > 0 ? stream_object(descriptor) : nullptr) {
        released(object);
    }
    return size;
}

struct Barrier {
    unsigned count, arrived, round;
};
static_assert(sizeof(Barrier) <= sizeof(pthread_barrier_t));

}  // namespace

void acquired(const volatile void* object) {
    if (takes_turns()) {
        note(acquisitions, object, false);
    }
}

// A process may end with no further word, so what it releases cannot wait for its next call.
void released(const volatile void* object) {
    if (takes_turns()) {
        note(releases, object, has_relatives);
    }
}

void queue_handovers() {
    if (notes > 0) {
        notes = 0;
        const Word words[] = {acquisitions.take(), releases.take()};
        queue_call({}, "threads.hand_over", words, std::size(words));
    }
}

bool await_release(const volatile void* object, const char* what, int64_t deadline) {
    const Word limit =
        deadline == kForever ? Word{Kind::none} : number(std::max<int64_t>(deadline - epoch(), 0));
    return ask_number("threads.wait",
                      {number(reinterpret_cast<uint64_t>(object)), text(what), limit});
}

}  // namespace cosim

using namespace cosim;

INTERPOSED int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
    return takes_turns() ? take_mutex(mutex, nullptr) : REAL(pthread_mutex_lock)(mutex);
}

INTERPOSED int pthread_mutex_timedlock(pthread_mutex_t* mutex, const timespec* deadline) noexcept {
    return is_scheduled() ? take_mutex(mutex, deadline)
                          : REAL(pthread_mutex_timedlock)(mutex, deadline);
}

#define COSIM_TRY(function, Type)                    \
    INTERPOSED int function(Type* object) noexcept { \
        const int result = REAL(function)(object);   \
        acquired(result == 0 ? object : nullptr);    \
        return result;                               \
    }
COSIM_TRY(pthread_mutex_trylock, pthread_mutex_t)
COSIM_TRY(sem_trywait, sem_t)

#define COSIM_RELEASE(function, Type)                \
    INTERPOSED int function(Type* object) noexcept { \
        const int result = REAL(function)(object);   \
        released(object);                            \
        return result;                               \
    }
COSIM_RELEASE(pthread_mutex_unlock, pthread_mutex_t)
COSIM_RELEASE(pthread_rwlock_unlock, pthread_rwlock_t)
COSIM_RELEASE(sem_post, sem_t)

INTERPOSED int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
    return takes_turns()
               ? take(lock, "for a lock", EBUSY, [&] { return pthread_rwlock_tryrdlock(lock); })
               : REAL(pthread_rwlock_rdlock)(lock);
}

INTERPOSED int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
    return takes_turns()
               ? take(lock, "for a lock", EBUSY, [&] { return pthread_rwlock_trywrlock(lock); })
               : REAL(pthread_rwlock_wrlock)(lock);
}

INTERPOSED int sem_wait(sem_t* semaphore) {
    return takes_turns() ? take_semaphore(semaphore, nullptr) : REAL(sem_wait)(semaphore);
}

INTERPOSED int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
    return is_scheduled() ? take_semaphore(semaphore, deadline)
                          : REAL(sem_timedwait)(semaphore, deadline);
}

INTERPOSED int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
    return is_scheduled() ? await_condition(condition, mutex, kForever)
                          : REAL(pthread_cond_wait)(condition, mutex);
}

INTERPOSED int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                      const timespec* deadline) {
    return is_scheduled() ? await_condition(condition, mutex, nanoseconds(*deadline))
                          : REAL(pthread_cond_timedwait)(condition, mutex, deadline);
}

INTERPOSED int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
    released(condition);
    return REAL(pthread_cond_broadcast)(condition);
}

// POSIX lets a signal wake more than one.
INTERPOSED int pthread_cond_signal(pthread_cond_t* condition) noexcept {
    return pthread_cond_broadcast(condition);
}

INTERPOSED int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t*,
                                    unsigned count) noexcept {
    new (barrier) Barrier{count, 0, 0};
    return count == 0 ? EINVAL : 0;
}

INTERPOSED int pthread_barrier_destroy(pthread_barrier_t*) noexcept { return 0; }

// Rounds take turns with two objects, so that one who is early for the next orders nothing yet.
INTERPOSED int pthread_barrier_wait(pthread_barrier_t* storage) noexcept {
    Barrier& barrier = *reinterpret_cast<Barrier*>(storage);
    const unsigned round = barrier.round;
    const char* object = reinterpret_cast<const char*>(storage) + round % 2;
    const bool is_last = ++barrier.arrived == barrier.count;
    if (is_last) {
        barrier = {barrier.count, 0, round + 1};
    }
    released(object);
    while (barrier.round == round) {
        await_release(object, "at a pthread barrier");
    }
    acquired(object);
    return is_last ? PTHREAD_BARRIER_SERIAL_THREAD : 0;
}

INTERPOSED int pthread_once(pthread_once_t* state, void (*function)()) {
    enum { kFresh, kRunning, kDone };  // As the C library has them.
    if (!is_scheduled() || !code().holds(__builtin_return_address(0))) {
        return REAL(pthread_once)(state, function);
    }
    take(state, "for another thread's call_once", kRunning, [&] { return *state; });
    if (*state == kFresh) {
        *state = kRunning;
        try {
            function();
        } catch (...) {
            *state = kFresh;
            released(state);
            throw;
        }
        *state = kDone;
        released(state);
    }
    return 0;
}

// The C++ library waits in a futex for a std::future, and for the first use of a static variable.
INTERPOSED long syscall(long call, ...) noexcept {
    long given[6];
    va_list list;
    va_start(list, call);
    for (long& each : given) {
        each = va_arg(list, long);
    }
    va_end(list);
    const auto* word = reinterpret_cast<const volatile int*>(given[0]);
    const int operation = call == SYS_futex && is_scheduled() ? given[1] & FUTEX_CMD_MASK : -1;
    if (operation == FUTEX_WAKE) {
        released(word);
    } else if (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) {
        const auto* limit = reinterpret_cast<const timespec*>(given[3]);
        const int64_t deadline =
            limit ? nanoseconds(*limit) + (operation == FUTEX_WAIT ? host_time() : 0) : kForever;
        if (*word == static_cast<int>(given[2]) &&
            !await_release(word, "for another thread", deadline)) {
            errno = ETIMEDOUT;
            return -1;
        }
        acquired(word);
        return 0;
    }
    return REAL(syscall)(call, given[0], given[1], given[2], given[3], given[4], given[5]);
}

INTERPOSED ssize_t read(int descriptor, void* data, size_t size) {
    await_input(descriptor);
    const Unguarded open = reach(data, size, true);
    return REAL(read)(descriptor, data, size);
}

INTERPOSED ssize_t recv(int descriptor, void* data, size_t size, int flags) {
    await_input(descriptor, flags);
    const Unguarded open = reach(data, size, true);
    return REAL(recv)(descriptor, data, size, flags);
}

INTERPOSED ssize_t write(int descriptor, const void* data, size_t size) {
    const ssize_t done = (reach(data, size, false), REAL(write)(descriptor, data, size));
    return sent(descriptor, done);
}

INTERPOSED ssize_t send(int descriptor, const void* data, size_t size, int flags) {
    const ssize_t done = (reach(data, size, false), REAL(send)(descriptor, data, size, flags));
    return sent(descriptor, done);
}
