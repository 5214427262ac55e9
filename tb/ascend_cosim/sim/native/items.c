/* The items of all queues. One thread may make what another frees, so spare ones go back to a
 * common stack, in batches. */
#include <pthread.h>
#include <stdlib.h>

#include "runtime.h"

enum { ITEM_BATCH = 256 };

static struct {
    _Alignas(CACHE_LINE) Item *items;
    int count;
} spares[MOST_THREADS];

static Item *batches; /* The first item of each has the next batch as its tag. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

Item *item_new(uint64_t due, uint64_t tag) {
    typeof(*spares) *own = &spares[thread_number];
    if (!own->items) {
        pthread_mutex_lock(&lock);
        if ((own->items = batches)) batches = (Item *)batches->tag;
        pthread_mutex_unlock(&lock);
        own->count = own->items ? ITEM_BATCH : 1;
    }
    Item *item = own->items ? own->items : calloc(1, sizeof *item);
    if (!item) abort();
    own->items = item->next;
    own->count--;
    item->due = due;
    item->tag = tag;
    return item;
}

void item_free(Item *item) {
    typeof(*spares) *own = &spares[thread_number];
    item->next = own->items;
    own->items = item;
    if (++own->count < 2 * ITEM_BATCH) return;
    for (int kept = 1; kept < ITEM_BATCH; kept++) item = item->next;
    pthread_mutex_lock(&lock);
    item->next->tag = (uint64_t)batches;
    batches = item->next;
    pthread_mutex_unlock(&lock);
    item->next = NULL;
    own->count = ITEM_BATCH;
}
