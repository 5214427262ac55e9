/* Lets each PE run some steps ahead of the clock, by itself and on any thread.
 *
 * Nothing that one PE does can reach another within a link's latency, and Python says how soon it
 * could carry an effect across. So up to that horizon a PE needs nobody, unless it has something
 * urgent for Python: then it stops. All that it does to the rest of the system goes into its diary,
 * and takes effect when the clock gets to that step. So the run is that of PEs in lockstep.
 */
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

enum { FAILURE = UINT32_MAX, URGENT_BIT = 32 };

static struct {
    _Alignas(CACHE_LINE) Item *oldest, *newest; /* `due` is an entry's step, and `tag` its channel. */
    uint64_t reached, stop;                     /* Its last edge so far, and the last that it may take. */
    bool is_watched;                            /* Python has started to watch a line that it may have written. */
} diaries[MAX_PES];

static uint64_t pes_ahead;
static __thread int own_pe;
__thread uint64_t own_step;

void ahead_reset(void) {
    for (int pe = 0; pe < MAX_PES; pe++)
        for (Item *entry; (entry = diaries[pe].oldest); item_free(entry)) diaries[pe].oldest = entry->next;
    memset(diaries, 0, sizeof diaries);
    pes_ahead = 0;
}

uint64_t ahead_pes(void) { return pes_ahead; }

void ahead_run(int pe, uint64_t horizon, Clocks *busy, Clocks (*edge)(int pe, Clocks clocks)) {
    typeof(*diaries) *diary = &diaries[own_pe = pe];
    Clocks own_busy = *busy;
    diary->stop = horizon;
    diary->is_watched = false;
    memory_forget_history(pe);
    for (own_step = cosim_state.now + 1;; own_step++) {
        if (!own_busy) own_step = most(own_step, channels_next_due(pe));
        if (own_step > diary->stop) break;
        Clocks clocks = own_busy | channels_due_domains(pe, PE_BANKS);
        if (!clocks) continue;
        own_busy = edge(pe, clocks);
        channels_settle_writes();
        diary->reached = own_step;
    }
    own_step = 0;
    *busy = own_busy;
}

void ahead_have_run(void) {
    for (unsigned pe = 0; pe < cosim_state.pes; pe++) pes_ahead |= (uint64_t)(diaries[pe].reached > cosim_state.now) << pe;
}

uint32_t *ahead_note(uint32_t channel, bool urgent) {
    typeof(*diaries) *diary = &diaries[own_pe];
    Item *entry = item_new(own_step, channel | (uint64_t)urgent << URGENT_BIT);
    entry->next = NULL;
    *(diary->oldest ? &diary->newest->next : &diary->oldest) = entry;
    diary->newest = entry;
    if (urgent) diary->stop = least(diary->stop, cycle_of(own_step) * cosim_state.steps);
    return entry->words;
}

void ahead_note_failure(const char *what) {
    char *text = strdup(what);
    memcpy(ahead_note(FAILURE, true), &text, sizeof text);
}

void ahead_note_watch(int pe) { diaries[pe].is_watched = true; }

uint64_t ahead_next_due(void) {
    uint64_t next = NEVER;
    EACH_BIT(pe, pes_ahead)
        next = least(next, diaries[pe].is_watched ? 0 : diaries[pe].oldest ? diaries[pe].oldest->due : diaries[pe].reached);
    return next;
}

static void carry_out(int pe, Item *entry) {
    uint32_t channel = entry->tag;
    if (channel < CHANNELS && channel_kind(channel) == FLIT_OUT) return link_enter(pe, channel, entry, true);
    if (channel == FAILURE) {
        char *text;
        memcpy(&text, entry->words, sizeof text);
        cosim_broken(text);
        free(text);
    } else {
        memcpy(event_new(pe, channel, entry->tag >> URGENT_BIT), entry->words, sizeof entry->words);
    }
    item_free(entry);
}

/* The clock has come to another step. */
void ahead_catch_up(void) {
    EACH_BIT(pe, pes_ahead) {
        typeof(*diaries) *diary = &diaries[pe];
        for (Item *entry; (entry = diary->oldest) && entry->due <= cosim_state.now; carry_out(pe, entry))
            if ((diary->oldest = entry->next)) __builtin_prefetch(entry->next->next);
        if (diary->is_watched) memory_tell_watchers(pe);
        if (diary->reached <= cosim_state.now) pes_ahead &= ~(1ull << pe);
    }
}
