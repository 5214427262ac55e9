// The host's threads and child processes. Python schedules each, and only one runs at a time.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "runtime.h"

namespace cosim {

bool is_forked = false, has_relatives = false, has_company = false;

namespace {

struct Start {
    void* (*function)(void*);
    void* argument;
    Context* thread;
};

std::map<pthread_t, Context*>& threads_by_id() {
    static auto* threads = new std::map<pthread_t, Context*>;
    return *threads;
}

void* run_thread(void* given) {
    const Start start = *static_cast<Start*>(given);
    await_turn(*start.thread);
    delete static_cast<Start*>(given);
    own_thread = start.thread;
    catch_faults_of_thread();
    end_with_thread(*own_thread);
    return start.function(start.argument);
}

void end_thread(void*) {
    if (is_scheduled()) {
        released(own_thread);
        own_thread->has_ended = true;
        ask_number("end", {});
        own_thread = nullptr;
    }
}

// The child goes on from here when Python first resumes it.
void enter_child(int channel) {
    is_forked = true;
    replace_channel(channel);
    admit_debugger();
    watch_for_loops();
    serve_orders();
}

}  // namespace

// A key's destructor runs however the thread ends, and after those of its thread-local variables.
void end_with_thread(Context& thread) {
    static const pthread_key_t key = [] {
        pthread_key_t made;
        pthread_key_create(&made, end_thread);
        return made;
    }();
    pthread_setspecific(key, &thread);
}

}  // namespace cosim

using namespace cosim;

INTERPOSED int pthread_create(pthread_t* id, const pthread_attr_t* attributes,
                              void* (*function)(void*), void* argument) noexcept {
    if (!is_scheduled()) {
        return REAL(pthread_create)(id, attributes, function, argument);
    }
    auto* thread = new Context;
    sem_init(&thread->turn, 0, 0);
    const int error =
        REAL(pthread_create)(id, attributes, run_thread, new Start{function, argument, thread});
    if (error == 0) {
        has_company = true;
        threads_by_id()[*id] = thread;
        context(ask_number("threads.start", {})) = thread;
    }
    return error;
}

INTERPOSED int pthread_join(pthread_t id, void** result) {
    if (Context* thread = is_scheduled() ? threads_by_id()[id] : nullptr) {
        while (!thread->has_ended && thread != own_thread) {
            await_release(thread, "for a thread to end");
        }
        acquired(thread);
    }
    return REAL(pthread_join)(id, result);
}

INTERPOSED pid_t fork() noexcept {
    // A library's child, such as that of a death test, is none of the program's.
    if (!is_scheduled() || !code().holds(__builtin_return_address(0))) {
        const pid_t child = REAL(fork)();
        if (child == 0) {
            own_thread = nullptr;
            ignore_faults();
        }
        return child;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return -1;
    }
    has_company = has_relatives = true;
    queue_handovers();
    const Frames frames = callers(nullptr);
    const pid_t child = REAL(fork)();
    if (child == 0) {
        close(ends[0]);
        enter_child(ends[1]);
        return 0;
    }
    close(ends[1]);
    if (child > 0) {
        const Word word = number(child);
        queue_call(frames, "threads.fork", &word, 1);
        send_calls();
        send_descriptor(ends[0]);
        serve_orders();
    }
    close(ends[0]);
    return child;
}

INTERPOSED pid_t wait4(pid_t wanted, int* status, int options, rusage* usage) noexcept {
    if (is_scheduled() && has_relatives) {
        const bool may_block = (options & WNOHANG) == 0;
        const pid_t ended =
            ask_number("threads.reap", {number(std::max(wanted, 0)), number(may_block)});
        if (ended >= 0) {
            return ended == 0 ? 0 : REAL(wait4)(ended, status, options & ~WNOHANG, usage);
        }
    }
    return REAL(wait4)(wanted, status, options, usage);
}

INTERPOSED pid_t waitpid(pid_t wanted, int* status, int options) {
    return wait4(wanted, status, options, nullptr);
}

INTERPOSED pid_t wait(int* status) { return wait4(-1, status, 0, nullptr); }

INTERPOSED int kill(pid_t target, int signal_number) noexcept {
    const int result = REAL(kill)(target, signal_number);
    if (result == 0 && signal_number != 0 && is_scheduled() && has_relatives) {
        ask_number("threads.signalled", {number(std::max(target, 0))});
    }
    return result;
}

INTERPOSED int pause() {
    if (is_scheduled() && has_company) {
        ask_number("threads.pause", {});
    }
    return REAL(pause)();
}
