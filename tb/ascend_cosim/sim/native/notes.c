/* Text for the waves. A note gets an edge of its PE's control clock between two cycles, so notes
 * change nothing in the run. */
#include <string.h>

#include "runtime.h"

static Item *oldest, *newest;

const Item *notes_first(void) { return oldest; }

/* Called by Python, in order of cycle. */
void cosim_add_note(int pe, uint64_t cycle, const void *payload) {
    Item *note = item_new(cycle, pe);
    memcpy(note->words, payload, sizeof note->words);
    note->next = NULL;
    *(oldest ? &newest->next : &oldest) = note;
    newest = note;
}

/* Called by the wrapper. During reset there is none, and it gets zeros. */
void cosim_note(uint32_t *words) {
    memset(words, 0, sizeof oldest->words);
    if (oldest) memcpy(words, oldest->words, sizeof oldest->words);
}

void notes_drop(void) {
    Item *note = oldest;
    oldest = note->next;
    item_free(note);
}
