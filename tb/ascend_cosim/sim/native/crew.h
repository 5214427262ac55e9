// Threads that help to run the PEs ahead. Which of them runs a PE changes nothing in the result.
//
// A round takes a fraction of a millisecond, which is too short to sleep between two. So a helper
// spins, and is started only on a core that nothing else wants. The first to start does Python's
// errand, if there is one, and the others take over its PEs meanwhile.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>

// cocotb keeps Python's lock while the simulator runs, and an errand needs it.
class PythonUnlocked {
  public:
    PythonUnlocked() : thread_state(cosim_state.errand ? python<void *()>("PyEval_SaveThread")() : nullptr) {}
    ~PythonUnlocked() {
        if (thread_state) python<void(void *)>("PyEval_RestoreThread")(thread_state);
    }

  private:
    template <typename Function> static Function *python(const char *name) {
        return reinterpret_cast<Function *>(dlsym(RTLD_DEFAULT, name));
    }
    void *const thread_state;
};

class Crew {
  public:
    // ASCEND_COSIM_THREADS overrules the choice of its size.
    explicit Crew(void (*work)(int pe)) : work(work) {
        if (const char *asked = getenv("ASCEND_COSIM_THREADS")) fixed_size = std::max(atoi(asked), 1);
    }

    // Does the work of every PE. That of `busy` of them is worth sharing.
    void do_a_round(int busy) {
        if (++rounds >= ROUNDS_BEFORE_HELP && Time::now() >= next_review) choose_size(busy + !!errand());
        sort_the_shares();
        left.store(cosim_state.pes, std::memory_order_relaxed);
        for (unsigned pe = 0; pe < cosim_state.pes; pe++) tasks[pe].is_open.store(true, std::memory_order_release);
        round++;
        take_tasks(0);
        wait_until([&] { return !left; });
    }

    // Before Python runs, which may take long, and may fork.
    void dismiss() {
        rounds = 0;
        if (threads == 1) return;
        is_dismissed = true;
        for (int n = 1; n < threads; n++) pthread_join(helpers[n].thread, nullptr);
        threads = 1;
        is_dismissed = false;
        next_review = {};
    }

  private:
    using Time = std::chrono::steady_clock;
    enum { ROUNDS_BEFORE_HELP = 2, SPINS_BEFORE_YIELDING = 2000 };
    static constexpr std::chrono::milliseconds BETWEEN_TRIES{2}, BETWEEN_REVIEWS{50};

    struct Helper {
        Crew *crew;
        pthread_t thread;
    };

    struct alignas(CACHE_LINE) Task {
        std::atomic<bool> is_open;
        Time::duration took;  // In the last round.
    };

    template <typename Condition> static void wait_until(Condition is_met) {
        for (int spins = 0; !is_met(); spins++) spins < SPINS_BEFORE_YIELDING ? __builtin_ia32_pause() : void(sched_yield());
    }

    static void *errand() { return __atomic_load_n(&cosim_state.errand, __ATOMIC_RELAXED); }

    // Long tasks go first, so that no thread is left with one at the end. A helper that is still
    // looking at the last round may miss a PE, but the main thread never does.
    void sort_the_shares() {
        int pes = cosim_state.pes, sorted[MAX_PES];
        std::iota(sorted, sorted + pes, 0);
        for (int thread = 0, size = threads; size > 1 && thread < size; thread++)
            std::sort(sorted + pes * thread / size, sorted + pes * (thread + 1) / size,
                      [&](int one, int other) { return tasks[one].took > tasks[other].took; });
        for (int place = 0; place < pes; place++) order[place].store(sorted[place], std::memory_order_relaxed);
    }

    // Its own share first, since their state is in its core's cache. Then the others' last ones.
    void take_tasks(int thread) {
        int pes = cosim_state.pes, size = threads, first = pes * thread / size, end = pes * (thread + 1) / size;
        for (int place = first; place < end; place++) take(order[place]);
        for (int back = 1; back <= pes - (end - first); back++) take(order[(first - back + pes) % pes]);
    }

    void take(int pe) {
        if (!tasks[pe].is_open || !tasks[pe].is_open.exchange(false)) return;
        Time::time_point start = Time::now();
        work(pe);
        tasks[pe].took = Time::now() - start;
        left--;
    }

    void choose_size(int busy) {
        int size = std::min({busy, +MOST_THREADS, fixed_size ? fixed_size : free_cores()});
        if (size < threads) dismiss();
        while (threads < size && start_elsewhere(helpers[threads])) threads++;
        most_threads_so_far = std::max<int>(most_threads_so_far, threads);
        next_review = Time::now() + (threads > 1 ? BETWEEN_REVIEWS : BETWEEN_TRIES);
    }

    // Linux starts a thread on its parent's core, and takes longer to move it than a helper lives.
    bool start_elsewhere(Helper &helper) {
        cpu_set_t others;
        pthread_attr_t attributes;
        if (sched_getaffinity(0, sizeof others, &others) || pthread_attr_init(&attributes)) return false;
        CPU_CLR(sched_getcpu(), &others);
        if (CPU_COUNT(&others)) pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
        helper.crew = this;
        bool has_started = !pthread_create(&helper.thread, &attributes, help, &helper);
        pthread_attr_destroy(&attributes);
        return has_started;
    }

    static void *help(void *given) {
        Crew &crew = *static_cast<Helper *>(given)->crew;
        thread_number = static_cast<Helper *>(given) - crew.helpers;
        if (void *work = __atomic_exchange_n(&cosim_state.errand, nullptr, __ATOMIC_ACQ_REL)) reinterpret_cast<void (*)()>(work)();
        for (unsigned seen = 0; !crew.is_dismissed;) {
            seen = crew.round;
            if (thread_number < crew.threads) crew.take_tasks(thread_number);
            wait_until([&] { return crew.round != seen || crew.is_dismissed; });
        }
        return nullptr;
    }

    // Those of our own threads are among them.
    int free_cores() const {
        cpu_set_t allowed;
        if (sched_getaffinity(0, sizeof allowed, &allowed) || CPU_COUNT(&allowed) == 1) return 1;
        int running = threads;
        if (FILE *load = fopen("/proc/loadavg", "r")) {
            if (fscanf(load, "%*f %*f %*f %d", &running) != 1) running = threads;
            fclose(load);
        }
        return std::min<int>(CPU_COUNT(&allowed), sysconf(_SC_NPROCESSORS_ONLN) - running + threads);
    }

    void (*const work)(int);
    int fixed_size = 0, rounds = 0;
    Time::time_point next_review;
    Helper helpers[MOST_THREADS];
    Task tasks[MAX_PES] = {};
    std::atomic<int> order[MAX_PES] = {};
    alignas(CACHE_LINE) std::atomic<unsigned> round{0};
    std::atomic<int> threads{1};
    std::atomic<bool> is_dismissed{false};
    alignas(CACHE_LINE) std::atomic<int> left{0};
};
