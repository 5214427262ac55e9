/* Icarus has no DPI, so the wrapper's calls are system tasks and functions there. */
#include <stdlib.h>
#include <string.h>
#include <vpi_user.h>

#include "runtime.h"

enum {
    MAX_ARGUMENTS = 3,
    CLOCK_WORDS = (sizeof(Clocks[ISLANDS]) + 3) / 4,
    MAX_WORDS = CLOCK_WORDS + PAYLOAD_WORDS, /* Enough for either. */
};

typedef union {
    uint32_t words[CLOCK_WORDS];
    Clocks by_island[ISLANDS];
} ClockVector;

static PLI_INT32 remember_arguments(PLI_BYTE8 *unused) {
    vpiHandle call = vpi_handle(vpiSysTfCall, NULL), each = vpi_iterate(vpiArgument, call);
    vpiHandle *arguments = calloc(MAX_ARGUMENTS + 1, sizeof *arguments);
    for (int index = 0; each && (arguments[index] = vpi_scan(each)); index++) {}
    vpi_put_userdata(call, arguments);
    return 0;
}

static vpiHandle argument(int index) {
    return ((vpiHandle *)vpi_get_userdata(vpi_handle(vpiSysTfCall, NULL)))[index];
}

static int integer(int index) {
    s_vpi_value value = {.format = vpiIntVal};
    vpi_get_value(argument(index), &value);
    return value.value.integer;
}

/* Returns whether every bit is known. */
static bool read_words(int index, uint32_t *words, int count) {
    s_vpi_value value = {.format = vpiVectorVal};
    uint32_t unknown = 0;
    int bits = vpi_get(vpiSize, argument(index));
    memset(words, 0, sizeof(uint32_t[count]));
    vpi_get_value(argument(index), &value);
    for (int word = 0; 32 * word < bits; word++) {
        uint32_t used = bits - 32 * word < 32 ? (1u << bits % 32) - 1 : UINT32_MAX;
        words[word] = value.value.vector[word].aval & used;
        unknown |= value.value.vector[word].bval & used;
    }
    return !unknown;
}

static void write_words(vpiHandle target, const uint32_t *words, int count) {
    s_vpi_vecval vector[MAX_WORDS] = {0};
    for (int word = 0; word < count; word++) vector[word].aval = words[word];
    s_vpi_value value = {.format = vpiVectorVal, .value.vector = vector};
    vpi_put_value(target, &value, NULL, vpiNoDelay);
}

static PLI_INT32 give(uint32_t result) {
    write_words(vpi_handle(vpiSysTfCall, NULL), &result, 1);
    return 0;
}

static PLI_INT32 call_in_reset(PLI_BYTE8 *unused) { return give(cosim_in_reset()); }
static PLI_INT32 call_open(PLI_BYTE8 *unused) { return give(cosim_open(integer(0), integer(1))); }

static PLI_INT32 call_pause(PLI_BYTE8 *unused) {
    ClockVector busy;
    read_words(0, busy.words, CLOCK_WORDS);
    return give(cosim_pause(busy.by_island));
}

static PLI_INT32 call_next_edge(PLI_BYTE8 *unused) {
    s_vpi_time now = {.type = vpiSimTime};
    vpi_get_time(NULL, &now);
    long long low, high;
    cosim_next_edge((long long)now.high << 32 | now.low, &low, &high);
    write_words(argument(1), (uint32_t[]){low, low >> 32}, 2);
    write_words(argument(2), (uint32_t[]){high, high >> 32}, 2);
    return 0;
}

static PLI_INT32 call_is_cycle(PLI_BYTE8 *unused) {
    uint32_t words[2];
    read_words(0, words, 2);
    long long cycle = (long long)words[1] << 32 | words[0];
    int is_cycle = cosim_is_cycle(&cycle);
    write_words(argument(0), (uint32_t[]){cycle, cycle >> 32}, 2);
    return give(is_cycle);
}

static PLI_INT32 call_take_busy(PLI_BYTE8 *unused) {
    ClockVector busy;
    read_words(0, busy.words, CLOCK_WORDS);
    cosim_take_busy(busy.by_island);
    return 0;
}

static PLI_INT32 call_clocks(PLI_BYTE8 *unused) {
    ClockVector clocks = {0};
    cosim_clocks(clocks.by_island);
    write_words(argument(0), clocks.words, CLOCK_WORDS);
    return 0;
}

static PLI_INT32 call_note(PLI_BYTE8 *unused) {
    uint32_t words[PAYLOAD_WORDS];
    cosim_note(words);
    write_words(argument(0), words, PAYLOAD_WORDS);
    return 0;
}

static PLI_INT32 call_put(PLI_BYTE8 *unused) {
    uint32_t words[PAYLOAD_WORDS];
    bool is_known = read_words(2, words, PAYLOAD_WORDS);
    if (!is_known && integer(1) < CHANNELS && !cosim_state.unknown_channel) {
        cosim_state.unknown_channel = integer(1) + 1;
        cosim_state.unknown_pe = integer(0);
    }
    cosim_put(integer(0), integer(1), words);
    return 0;
}

static PLI_INT32 call_get(PLI_BYTE8 *unused) {
    uint32_t words[PAYLOAD_WORDS];
    cosim_get(integer(0), integer(1), words);
    write_words(argument(2), words, PAYLOAD_WORDS);
    return 0;
}

static PLI_INT32 call_taken(PLI_BYTE8 *unused) {
    cosim_taken(integer(0), integer(1));
    return 0;
}

static const char *text(int index) {
    s_vpi_value value = {.format = vpiStringVal};
    vpi_get_value(argument(index), &value);
    return value.value.str;
}

static PLI_INT32 call_promise(PLI_BYTE8 *unused) { return give(cosim_promise(text(0))); }

static PLI_INT32 call_broken(PLI_BYTE8 *unused) {
    cosim_broken(text(0));
    return 0;
}

static PLI_INT32 call_waiting(PLI_BYTE8 *unused) {
    cosim_waiting(integer(0), integer(1));
    return 0;
}

static void register_calls(void) {
#define FUNCTION(name) {vpiSysFunc, vpiIntFunc, "$cosim_" #name, call_##name, remember_arguments}
#define TASK(name) {vpiSysTask, 0, "$cosim_" #name, call_##name, remember_arguments}
    static s_vpi_systf_data calls[] = {
        FUNCTION(pause), FUNCTION(in_reset), FUNCTION(open), FUNCTION(promise),
        TASK(next_edge), TASK(clocks), TASK(put), TASK(get), TASK(taken), TASK(note),
        TASK(broken), TASK(waiting), FUNCTION(is_cycle), TASK(take_busy),
    };
    for (size_t index = 0; index < sizeof calls / sizeof *calls; index++) vpi_register_systf(&calls[index]);
}

void (*vlog_startup_routines[])(void) = {register_calls, NULL};
