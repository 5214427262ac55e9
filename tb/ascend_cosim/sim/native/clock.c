/* Decides which steps get an edge, and when Python runs.
 *
 * The RTL takes a whole number of steps in each cycle of the cores, and Python runs only between
 * cycles. The last step of cycle n rises n nanoseconds after its run began, so time in a viewer reads
 * as cycles. Reset and the RAM sweeps run on a far faster clock, before the first step.
 */
#include <string.h>

#include "runtime.h"

enum { RESET_HALF_FS = 4, RESET_EDGES = 3, FEWEST_STEPS_AHEAD = 8 };
static const Clocks EVERY_CLOCK = (Clocks)-1;
static const uint64_t LONGEST_GAP_FS = 1000000000ull * CYCLE_FS;

State cosim_state = {.paused = 1, .steps = 1};

/* Between the runs of a test, only its own clock ticks: it is FREE until a reset is ASKED for. */
static enum { RESETTING, SWEEPING, RUNNING, ENDING, FREE, ASKED } phase;
static int reset_edges, sweep_edges;
static Clocks busy_clocks[ISLANDS];
static bool rtl_busy, showing_note, is_cycle;
static uint64_t until, next_edge, origin;

void cosim_take_busy(const Clocks *by_island) {
    rtl_busy = false;
    for (int island = 0; island < ISLANDS; island = next_island(island))
        rtl_busy |= busy_clocks[island] = by_island[island];
}

static long long time_until(uint64_t since_origin, long long time) {
    uint64_t gap = origin + since_origin - time;
    if (-gap < LONGEST_GAP_FS) return 1; /* It has come already. */
    if (gap <= LONGEST_GAP_FS) return gap;
    origin -= gap - CYCLE_FS / 2; /* Or the simulator's time would soon overflow. */
    return CYCLE_FS / 2;
}

/* Finds the next step that needs an edge. Returns whether it comes by `until`. */
static bool plan_edge(void) {
    next_edge = rtl_busy ? 0 : ahead_next_due();
    for (unsigned pe = 0; next_edge > cosim_state.now + 1 && pe < cosim_state.pes; pe++)
        next_edge = least(next_edge, channels_next_due(pe));
    cosim_state.idle = next_edge == NEVER && !rules_wait_for_a_test();
    if (next_edge <= cosim_state.now || cosim_state.visible) next_edge = cosim_state.now + 1;
    return next_edge <= until;
}

/* A unit that stays busy after reset would keep the run from ever starting. */
static bool sweep_has_failed(void) {
    if (cosim_state.broken || ++sweep_edges <= LONGEST_SWEEP) return cosim_state.broken;
    int island = 0;
    while (!busy_clocks[island]) island = next_island(island);
    bool is_pe = island < MAX_PES;
    cosim_state.restless_pe = is_pe ? island : 0;
    cosim_state.restless_domain = 1 + (is_pe ? __builtin_ctz(busy_clocks[island]) : PE_DOMAINS + island - MAX_PES);
    return cosim_state.broken = true;
}

/* ---- Called by Python ---- */

void cosim_reset(void) {
    memory_reset();
    phase = cosim_state.visible ? ASKED : RESETTING;
    reset_edges = sweep_edges = cosim_state.restless_domain = 0;
    cosim_state.now = cosim_state.paused = 0;
}

/* Ends a run of a test, at any moment. The units keep their state, and get no more edges. */
void cosim_stop(void) {
    while (notes_first()) notes_drop();
    phase = FREE;
    showing_note = false;
    cosim_state.paused = 0;
}

/* Returns whether the simulator has to run to get there. */
bool cosim_run(uint64_t step) {
    until = step;
    memory_hide_the_future(false);
    cosim_state.paused = !plan_edge();
    if (!cosim_state.paused) return true;
    cosim_state.now = until;
    memory_hide_the_future(true);
    return false;
}

/* Asks for the simulator, only to show the notes that are left. */
void cosim_show_notes(void) {
    phase = ENDING;
    next_edge = NEVER;
    cosim_state.paused = !notes_first();
}

/* ---- Called by the wrapper ---- */

/* After each falling edge, and after Python has run. Returns whether it is Python's turn. */
int cosim_pause(const Clocks *busy) {
    static bool resuming = true;
    if (cosim_state.paused) return resuming = true;
    if (phase >= FREE) {
        if (phase == ASKED) phase = RESETTING;
        return resuming = false;
    }
    if (resuming) return resuming = false;
    if (showing_note) {
        notes_drop();
        return cosim_state.paused = resuming = phase == ENDING && !notes_first();
    }
    cosim_take_busy(busy);
    bool urgent = channels_settle();
    if (phase == RESETTING && ++reset_edges == RESET_EDGES) {
        channels_reset();
        rules_reset();
        phase = SWEEPING;
    }
    if (phase == SWEEPING && (!rtl_busy || sweep_has_failed())) {
        phase = RUNNING;
        until = 0;
    }
    if (phase != RUNNING) return false;
    if (urgent) until = cycle_of(cosim_state.now) * cosim_state.steps;
    bool was_idle = cosim_state.idle, has_edge = plan_edge();
    has_edge &= was_idle || !cosim_state.idle; /* Python hears of it even if the clock goes on. */
    bool failed = rules_broken(cosim_state.idle) || cosim_state.unknown_channel;
    if (has_edge && !failed) return false;
    if (!failed && !cosim_state.idle) cosim_state.now = until;
    memory_hide_the_future(true);
    return cosim_state.paused = resuming = true;
}

/* Moves on to the next edge, and says how long the clock is low before it and high after it. */
void cosim_next_edge(long long time, long long *low, long long *high) {
    showing_note = phase >= RUNNING && notes_first() && notes_first()->due < next_edge;
    is_cycle = phase >= RUNNING && !showing_note;
    uint64_t step_fs = CYCLE_FS / cosim_state.steps;
    if (phase == FREE) {
        *low = CYCLE_FS - time % CYCLE_FS;
        *high = CYCLE_FS / 2;
    } else if (phase < RUNNING) {
        origin = time / CYCLE_FS * CYCLE_FS;
        *low = *high = RESET_HALF_FS;
    } else if (showing_note) {
        *low = time_until(notes_first()->due * step_fs + step_fs / 2, time);
        *high = 1;
    } else {
        cosim_state.now = next_edge;
        *low = time_until(next_edge * step_fs, time);
        *high = step_fs / 2;
    }
}

/* Whether this edge is a step, unlike those of the reset and of notes. */
int cosim_is_cycle(long long *cycle) {
    if (!showing_note) *cycle = phase == RUNNING ? cycle_of(cosim_state.now) : 0;
    return is_cycle;
}

/* The clocks that tick at this edge. A PE that the run does not use gets none. */
void cosim_clocks(Clocks *by_island) {
    memset(by_island, 0, sizeof(Clocks[ISLANDS]));
    if (phase >= FREE) return;
    if (showing_note) {
        by_island[notes_first()->tag] = CONTROL_CLOCK;
        return;
    }
    for (int island = 0; island < ISLANDS; island = next_island(island))
        by_island[island] = phase != RESETTING ? busy_clocks[island] : reset_edges ? EVERY_CLOCK : CONTROL_CLOCK;
    if (phase == RESETTING) return;
    uint64_t ahead = ahead_pes();
    uint32_t all_due = 0;
    for (unsigned pe = 0; pe < cosim_state.pes; pe++) {
        bool has_had_its_edge = ahead >> pe & 1;
        uint32_t due = channels_due_domains(pe, has_had_its_edge ? PLANE_BANKS : ALL_BANKS);
        by_island[pe] = has_had_its_edge ? 0 : by_island[pe] | (due & PE_CLOCKS);
        all_due |= due;
    }
    for (int island = MAX_PES; island < ISLANDS; island++) by_island[island] |= all_due >> (PE_DOMAINS + island - MAX_PES) & 1;
}

/* Before an edge: the step up to which each PE can now run by itself, or 0 if that is not worth while. */
uint64_t clock_horizon(void) {
    if (phase != RUNNING) return 0;
    uint64_t start = next_edge - 1, horizon = least(least(until, start + cosim_state.lead), rules_horizon());
    if (horizon < start + FEWEST_STEPS_AHEAD) return 0;
    bool switch_is_busy = false;
    for (int island = MAX_PES; island < ISLANDS; island++) switch_is_busy |= busy_clocks[island];
    horizon = least(horizon, links_horizon(start, switch_is_busy));
    return horizon < start + FEWEST_STEPS_AHEAD ? 0 : horizon;
}

int cosim_in_reset(void) { return reset_edges < RESET_EDGES - 1; }
