// Threads that help to step the PEs. They meet at every edge, so the run is that of one thread.
//
// An edge takes microseconds, which is too short to sleep between two. So a helper spins, and ends
// as soon as there is no work for it. It is started only for a long stretch without Python, and only
// on a core that nothing else wants.
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>

class Crew {
  public:
    // `work(n, size)` is the nth share of an edge. ASCEND_COSIM_THREADS overrules the choice of size.
    explicit Crew(void (*work)(int, int)) : work(work) {
        if (const char *asked = getenv("ASCEND_COSIM_THREADS")) fixed_size = std::max(atoi(asked), 1);
    }

    int size() const { return threads; }

    // An edge has come that is worth sharing among `most` threads. After enough of them, helpers start.
    void want_help(int most) {
        if (threads > 1 || ++wanted < EDGES_BEFORE_HELP) return;
        wanted = 0;
        if (!fixed_size && Time::now() < next_try) return;
        next_try = Time::now() + BETWEEN_TRIES;
        for (int size = std::min({most, +MOST_THREADS, fixed_size ? fixed_size : free_cores()}); threads < size; threads++) {
            Helper &helper = helpers[threads];
            helper.crew = this;
            helper.state = WAITING;
            if (!start_elsewhere(helper)) break;
        }
        most_threads_so_far = std::max(most_threads_so_far, threads);
    }

    void share_an_edge() {
        bool is_crowded = false, is_asked[MOST_THREADS];
        for (int n = 1; n < threads; n++) is_asked[n] = change(helpers[n], WAITING, ASKED);
        work(0, threads);
        for (int n = 1; n < threads; n++) {
            Helper &helper = helpers[n];
            if (!is_asked[n] || change(helper, ASKED, WAITING)) work(n, threads);  // It is not running.
            for (int spins = 0; helper.state == WORKING; spins++)
                if (spins > MOST_SPINS) is_crowded = !sched_yield() && !fixed_size;
            is_crowded |= !is_asked[n];
        }
        if (is_crowded) dismiss();
    }

    // Before Python runs, which may take long, and may fork.
    void dismiss() {
        wanted = 0;
        for (; threads > 1; threads--) {
            helpers[threads - 1].state = GONE;
            pthread_join(helpers[threads - 1].thread, nullptr);
        }
    }

  private:
    using Time = std::chrono::steady_clock;
    enum State { WAITING, ASKED, WORKING, GONE };
    enum { EDGES_BEFORE_HELP = 64, MOST_SPINS = 1 << 20 };  // The spins take about a millisecond.
    static constexpr std::chrono::microseconds BETWEEN_TRIES{500};

    struct alignas(CACHE_LINE) Helper {
        std::atomic<State> state;
        Crew *crew;
        pthread_t thread;
    };

    static bool change(Helper &helper, State from, State to) { return helper.state.compare_exchange_strong(from, to); }

    // Linux starts a thread on its parent's core, and takes longer to move it than a helper lives.
    static bool start_elsewhere(Helper &helper) {
        cpu_set_t others;
        pthread_attr_t attributes;
        if (sched_getaffinity(0, sizeof others, &others) || pthread_attr_init(&attributes)) return false;
        CPU_CLR(sched_getcpu(), &others);
        if (CPU_COUNT(&others)) pthread_attr_setaffinity_np(&attributes, sizeof others, &others);
        bool has_started = !pthread_create(&helper.thread, &attributes, help, &helper);
        pthread_attr_destroy(&attributes);
        return has_started;
    }

    static void *help(void *given) {
        Helper &helper = *static_cast<Helper *>(given);
        Crew &crew = *helper.crew;
        int share = &helper - crew.helpers;
        thread_number = share;
        for (int spins = 0; helper.state != GONE; spins++) {
            if (helper.state == ASKED && change(helper, ASKED, WORKING)) {
                crew.work(share, crew.threads);
                helper.state.store(WAITING, std::memory_order_release);
                spins = 0;
            } else if (spins > MOST_SPINS) {
                change(helper, WAITING, GONE);
            }
        }
        return nullptr;
    }

    // This thread's own is among them.
    static int free_cores() {
        cpu_set_t allowed;
        int running = 1;
        if (FILE *load = fopen("/proc/loadavg", "r")) {
            if (fscanf(load, "%*f %*f %*f %d", &running) != 1) running = 1;
            fclose(load);
        }
        if (sched_getaffinity(0, sizeof allowed, &allowed)) return 1;
        return std::min<int>(CPU_COUNT(&allowed), sysconf(_SC_NPROCESSORS_ONLN) - running + 1);
    }

    void (*const work)(int, int);
    int fixed_size = 0, threads = 1, wanted = 0;
    Time::time_point next_try;
    Helper helpers[MOST_THREADS];
};
