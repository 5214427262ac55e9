/* Hears of the RTL's assertions that fail, and watches its promises.
 *
 * A promise is broken if it is still waiting when the whole system is at rest. It is also broken if
 * neither it nor any memory port or link has moved for far longer than any of those can take, since
 * a unit that is stuck may well stay busy. A test that reaches into the RTL may be holding a unit
 * up, so there only the second holds, with more patience.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

enum { PATIENCE = 4096, PATIENCE_IN_LATENCIES = 32, PATIENCE_WITH_A_TEST = 20000 };

typedef struct {
    char *what;
    bool waiting;
    uint64_t since, fell;
} Promise;

static Promise *promises;
static int promise_count;
static uint64_t patience;
static struct { _Alignas(CACHE_LINE) int waiting; uint64_t last_traffic; } by_thread[MOST_THREADS];
static char *failures; /* A line for each: the cycle, the cycle since which it waited, and what. */

static void add_failure(uint64_t since, const char *what) {
    char *earlier = failures;
    if (asprintf(&failures, "%s%" PRIu64 "\t%" PRIu64 "\t%s\n", earlier ? earlier : "", cycle_of(cosim_state.now),
                 cycle_of(since), what) < 0)
        abort();
    free(earlier);
    cosim_state.broken = true;
}

void rules_reset(void) {
    free(failures);
    failures = NULL;
    for (int number = 0; number < promise_count; number++) promises[number] = (Promise){promises[number].what};
    memset(by_thread, 0, sizeof by_thread);
    cosim_state.broken = 0;
    patience = PATIENCE + PATIENCE_IN_LATENCIES * (cosim_state.link_latency + cosim_state.memory_latency);
    patience += link_longest_silence() + (cosim_state.visible ? PATIENCE_WITH_A_TEST : 0);
}

void rules_note_traffic(void) {
    by_thread[thread_number].last_traffic = most(by_thread[thread_number].last_traffic, this_step());
}

static bool any_is_waiting(void) {
    int count = 0;
    for (int thread = 0; thread < most_threads_so_far; thread++) count += by_thread[thread].waiting;
    return count;
}

bool rules_wait_for_a_test(void) { return cosim_state.visible && any_is_waiting(); }

/* The last step in which no promise can be overdue. */
uint64_t rules_horizon(void) {
    uint64_t last_traffic = 0;
    for (int thread = 0; thread < most_threads_so_far; thread++) last_traffic = most(last_traffic, by_thread[thread].last_traffic);
    return last_traffic + patience;
}

/* After each edge. */
bool rules_broken(bool at_rest) {
    uint64_t now = cosim_state.now;
    if (cosim_state.broken || !(at_rest || now > rules_horizon()) || !any_is_waiting()) return cosim_state.broken;
    for (const Promise *each = promises; each < promises + promise_count; each++)
        if (each->waiting && (at_rest || now - each->since > patience)) add_failure(each->since, each->what);
    return cosim_state.broken;
}

/* ---- Called by Python ---- */

const char *cosim_failures(void) { return failures; }

/* ---- Called by the RTL ---- */

void cosim_broken(const char *what) {
    if (own_step) ahead_note_failure(what);
    else if (!cosim_in_reset()) add_failure(cosim_state.now, what);
}

int cosim_promise(const char *what) {
    promises = realloc(promises, (promise_count + 1) * sizeof *promises);
    if (!promises) abort();
    promises[promise_count] = (Promise){strdup(what)};
    return promise_count++;
}

void cosim_waiting(int number, uint8_t waiting) {
    if (number < 0 || promises[number].waiting == waiting) return;
    Promise *promise = &promises[number];
    promise->waiting = waiting;
    by_thread[thread_number].waiting += waiting ? 1 : -1;
    if (!waiting) promise->fell = this_step();
    else if (promise->fell != this_step()) promise->since = this_step(); /* Or it was a glitch. */
}
