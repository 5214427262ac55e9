/* The events that go to Python. Those of one edge are sorted, so their order does not depend on
 * the simulator. */
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

enum { EVENT_BATCH = 4096, PLACE = 2 /* The word of a written line's event that is free to hold its place. */ };

typedef struct {
    Event *events;
    uint32_t count, capacity;
} List;

static List made, written; /* At the edge, and as memory settles after it. */
static List settled;
static bool is_urgent;

static Event *extend(List *list, uint32_t count) {
    if (list->count + count > list->capacity) {
        list->capacity = 2 * (list->count + count) + EVENT_BATCH;
        if (!(list->events = realloc(list->events, list->capacity * sizeof(Event)))) abort();
    }
    list->count += count;
    return list->events + list->count - count;
}

static void hand_in(List *list) {
    if (!list->count) return;
    memcpy(extend(&settled, list->count), list->events, list->count * sizeof(Event));
    list->count = 0;
}

uint32_t *event_new(int pe, int channel, bool urgent) {
    if (own_step) return ahead_note(channel, urgent);
    Event *event = extend(channel == EVENT_WRITTEN ? &written : &made, 1);
    event->cycle = cycle_of(cosim_state.now);
    event->pe = pe;
    event->channel = channel;
    is_urgent |= urgent;
    return event->words;
}

static int by_origin(const void *left, const void *right) {
    const Event *a = left, *b = right;
    if (a->pe != b->pe) return a->pe < b->pe ? -1 : 1;
    if (a->channel != b->channel) return a->channel < b->channel ? -1 : 1;
    if (a->channel == EVENT_WRITTEN) return a->words[PLACE] < b->words[PLACE] ? -1 : 1;
    return memcmp(a->words, b->words, sizeof(uint64_t)); /* Two tickets. */
}

static void sort_from(uint32_t first) {
    if (settled.count > first + 1) qsort(settled.events + first, settled.count - first, sizeof(Event), by_origin);
}

/* Ends an edge. Returns whether Python has to see the events now. */
bool events_settle(void) {
    uint32_t first = settled.count;
    hand_in(&made);
    sort_from(first);
    first = settled.count;
    hand_in(&written);
    for (uint32_t index = first; index < settled.count; index++) settled.events[index].words[PLACE] = index;
    sort_from(first);
    cosim_state.events = settled.events;
    cosim_state.event_count = settled.count;
    return is_urgent || settled.count >= EVENT_BATCH;
}

/* Called by Python too. */
void cosim_clear_events(void) {
    cosim_state.event_count = settled.count = 0;
    is_urgent = false;
}
