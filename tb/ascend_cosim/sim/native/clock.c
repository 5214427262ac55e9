/* Decides which cycles get an edge, and when Python runs.
 *
 * Cycle n rises n nanoseconds after its run began, so time in a viewer reads as cycles. Reset and
 * the RAM sweeps run on a far faster clock, inside the first nanosecond.
 */
#include <string.h>

#include "runtime.h"

enum { CYCLE_FS = 1000000, RESET_HALF_FS = 4, RESET_EDGES = 3 };
/* After the PEs' clocks come those of the two switch planes, and that of the reset register. */
enum { SHARED_CLOCKS = MAX_PES, SWITCH_CLOCKS = 0x3, CONTROL_CLOCK = 0x4 };

static const uint64_t LONGEST_GAP_FS = 1000000000ull * CYCLE_FS;

State cosim_state = {.paused = 1};

static enum { RESETTING, SWEEPING, RUNNING } phase;
static int reset_edges;
static bool rtl_busy;
static uint64_t until, next_edge, origin;

/* Finds the next cycle that needs an edge. Returns whether it comes by `until`. */
static bool plan_edge(void) {
    next_edge = rtl_busy ? 0 : channels_next_due();
    cosim_state.idle = next_edge == NEVER;
    if (next_edge <= cosim_state.now) next_edge = cosim_state.now + 1;
    return next_edge <= until;
}

/* ---- Called by Python ---- */

void cosim_reset(void) {
    memory_reset();
    phase = RESETTING;
    reset_edges = 0;
    cosim_state.now = cosim_state.paused = 0;
}

/* Returns whether the simulator has to run to get there. */
bool cosim_run(uint64_t cycle) {
    until = cycle;
    cosim_state.paused = !plan_edge();
    if (cosim_state.paused) cosim_state.now = until;
    return !cosim_state.paused;
}

/* ---- Called by the wrapper ---- */

/* After each falling edge, and after Python has run. Returns whether it is Python's turn. */
int cosim_pause(int busy) {
    static bool resuming = true;
    if (cosim_state.paused) return resuming = true;
    if (resuming) return resuming = false;
    rtl_busy = busy;
    bool urgent = channels_settle();
    if (phase == RESETTING && ++reset_edges == RESET_EDGES) {
        channels_reset(); /* Only now: the RTL went on with the last run until reset reached it. */
        phase = SWEEPING;
    }
    if (phase == SWEEPING && !busy) {
        phase = RUNNING;
        until = 0;
    }
    if (phase != RUNNING) return false;
    if (plan_edge() && !urgent) return false;
    if (!urgent && !cosim_state.idle) cosim_state.now = until;
    return cosim_state.paused = resuming = true;
}

/* How long the clock stays low before the next edge, and high after it. */
void cosim_phases(long long time, long long *low, long long *high) {
    if (phase != RUNNING) {
        origin = time / CYCLE_FS * CYCLE_FS;
        *low = *high = RESET_HALF_FS;
        return;
    }
    cosim_state.now = next_edge;
    uint64_t gap = origin + next_edge * CYCLE_FS - time;
    if (gap > LONGEST_GAP_FS) { /* The simulator's time would soon overflow. */
        origin -= gap - CYCLE_FS / 2;
        gap = CYCLE_FS / 2;
    }
    *low = gap ? gap : 1;
    *high = CYCLE_FS / 2;
}

/* The clocks that tick at this edge even if their unit is not busy. */
void cosim_due(uint32_t *words) {
    uint8_t *by_pe = (uint8_t *)words;
    memset(words, 0, sizeof(uint32_t[PAYLOAD_WORDS]));
    if (phase == RESETTING) {
        if (reset_edges) memset(by_pe, 0xff, MAX_PES);
        by_pe[SHARED_CLOCKS] = CONTROL_CLOCK | (reset_edges ? SWITCH_CLOCKS : 0);
    } else {
        channels_due_domains(by_pe);
    }
}

int cosim_in_reset(void) { return reset_edges < RESET_EDGES - 1; }
int cosim_pes(void) { return cosim_state.pes; }
