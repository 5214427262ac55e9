/* The queues behind the wrapper's streams. */
#include <string.h>

#include "runtime.h"

static struct { Kind kind; int partner, beat_bytes, link; } declared[CHANNELS];
static uint32_t stallable[BANKS], always_open[BANKS];
static const int bank_domains[BANKS] = BANK_DOMAINS;

static Channel channels[MAX_PES][CHANNELS];
/* Some of one PE's channels. Most are idle, so `banks` says where there are any. */
typedef struct {
    uint32_t banks, slots[BANKS];
} ChannelSet;
static_assert(BANKS <= 32, "a set of banks is the bits of one word");

/* A thread that runs a PE ahead changes only that one's queues. */
static struct {
    _Alignas(CACHE_LINE) ChannelSet loaded; /* Their queues have an item. */
    uint32_t due[BANKS];            /* The slots that have an item to offer at this edge. */
    uint64_t quiet_until[BANKS];    /* No item of the bank is due before this step. */
    uint64_t stall_random[BANKS];
} queues[MAX_PES];

/* The channels that this edge has left work for. */
typedef struct {
    _Alignas(CACHE_LINE) uint64_t pes;
    ChannelSet channels[MAX_PES];
} Unsettled;

static Unsettled unsettled_links, unsettled_writes[MOST_THREADS];

__thread int thread_number;
int most_threads_so_far = 1;

/* SplitMix64. Each user has its own state, so the order of users within an edge is immaterial. */
static uint64_t random_word(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

uint64_t random_below(uint64_t *state, uint64_t bound) { return random_word(state) % bound; }

/* A cycle of the cores ends with its last step. */
uint64_t cycle_of(uint64_t step) { return (step + cosim_state.steps - 1) / cosim_state.steps; }

Channel *channel_at(int pe, int channel) { return &channels[pe][channel]; }
Kind channel_kind(int channel) { return declared[channel].kind; }
int channel_partner(int channel) { return declared[channel].partner; }
int channel_beat_bytes(int channel) { return declared[channel].beat_bytes; }
int channel_link(int channel) { return declared[channel].link; }

static void set_add(ChannelSet *set, unsigned channel) {
    set->slots[channel / SLOTS] |= 1u << channel % SLOTS;
    set->banks |= 1u << channel / SLOTS;
}

static void set_remove(ChannelSet *set, unsigned channel) {
    if (!(set->slots[channel / SLOTS] &= ~(1u << channel % SLOTS))) set->banks &= ~(1u << channel / SLOTS);
}

void channel_unsettle(int pe, int channel) {
    Unsettled *work = declared[channel].kind == AXI_AW ? &unsettled_writes[thread_number] : &unsettled_links;
    set_add(&work->channels[pe], channel);
    work->pes |= 1ull << pe;
}

void channel_insert(int pe, int channel, Item *after, Item *item) {
    Channel *queue = &channels[pe][channel];
    Item **place = after ? &after->next : &queue->head;
    item->next = *place;
    *place = item;
    if (!item->next) queue->tail = item;
    if (item->due != NEVER && pe < (int)cosim_state.pes) {
        uint64_t *quiet_until = &queues[pe].quiet_until[channel / SLOTS];
        set_add(&queues[pe].loaded, channel);
        if (item->due < *quiet_until) *quiet_until = item->due;
    }
}

void channel_append(int pe, int channel, Item *item) {
    channel_insert(pe, channel, channels[pe][channel].tail, item);
}

void channel_drop(int pe, int channel) {
    Channel *queue = &channels[pe][channel];
    Item *item = queue->head;
    queue->head = item->next;
    item_free(item);
    queues[pe].due[channel / SLOTS] &= ~(1u << channel % SLOTS);
    if (!queue->head) {
        queue->tail = NULL;
        set_remove(&queues[pe].loaded, channel);
    }
}

static uint64_t due_cycle(int pe, int channel) {
    const Channel *queue = &channels[pe][channel];
    if (declared[channel].kind == FLIT_IN && !link_can_send(queue)) return NEVER;
    return queue->head->due;
}

static uint32_t due_slots(int pe, int bank) {
    uint64_t now = this_step();
    if (now < queues[pe].quiet_until[bank]) return 0;
    uint32_t slots = 0;
    uint64_t soonest = NEVER;
    EACH_BIT(slot, queues[pe].loaded.slots[bank]) {
        int channel = bank * SLOTS + slot;
        if (channels[pe][channel].head->due < soonest) soonest = channels[pe][channel].head->due;
        slots |= (uint32_t)(due_cycle(pe, channel) <= now) << slot;
    }
    queues[pe].quiet_until[bank] = soonest;
    return slots;
}

uint64_t channels_next_due(int pe) {
    uint64_t next = NEVER;
    EACH_BIT(bank, queues[pe].loaded.banks)
        EACH_BIT(slot, queues[pe].loaded.slots[bank]) next = least(next, due_cycle(pe, bank * SLOTS + slot));
    return next;
}

/* Before each edge: the domains for which these banks of a PE's channels have something. */
uint32_t channels_due_domains(int pe, uint32_t banks) {
    uint32_t domains = 0;
    EACH_BIT(bank, queues[pe].loaded.banks & banks)
        if ((queues[pe].due[bank] = due_slots(pe, bank))) domains |= 1u << bank_domains[bank];
    return domains;
}

static void settle(Unsettled *work, void (*one)(int, int)) {
    if (!work->pes) return;
    EACH_BIT(pe, work->pes)
        EACH_BIT(bank, work->channels[pe].banks)
            EACH_BIT(slot, work->channels[pe].slots[bank]) {
                one(pe, bank * SLOTS + slot);
                set_remove(&work->channels[pe], bank * SLOTS + slot);
            }
    work->pes = 0;
}

/* Memory is a PE's own, so one that runs ahead does this by itself. */
void channels_settle_writes(void) { settle(&unsettled_writes[thread_number], axi_settle_writes); }

/* Ends an edge. Returns whether Python has to see the events now. */
bool channels_settle(void) {
    channels_settle_writes();
    ahead_catch_up();
    settle(&unsettled_links, link_settle); /* Cables share wires, so their order matters. */
    return events_settle();
}

void channels_reset(void) {
    uint64_t seeds = cosim_state.seed;
    wires_reset();
    for (int pe = 0; pe < MAX_PES; pe++) {
        for (int channel = 0; channel < CHANNELS; channel++) {
            while (channels[pe][channel].head) channel_drop(pe, channel);
            if (declared[channel].kind == AXI_AW) axi_reset(&channels[pe][channel]);
            memset(&channels[pe][channel], 0, sizeof(Channel));
            channels[pe][channel].random = random_word(&seeds);
            if (declared[channel].kind == FLIT_IN) link_reset(&channels[pe][channel]);
        }
        for (int bank = 0; bank < BANKS; bank++) queues[pe].stall_random[bank] = random_word(&seeds);
    }
    cosim_state.unknown_channel = 0;
    cosim_clear_events();
}

/* ---- Called by Python ---- */

void cosim_declare(int channel, Kind kind, int partner, int beat_bytes, int link) {
    declared[channel].link = link;
    declared[channel].kind = kind;
    declared[channel].partner = partner;
    declared[channel].beat_bytes = beat_bytes;
    int bank = channel / SLOTS;
    uint32_t slot = 1u << channel % SLOTS;
    always_open[bank] &= ~slot;
    bool to_memory = kind == AXI_AR || kind == AXI_AW || kind == AXI_W;
    if (to_memory) always_open[bank] |= slot;
    if (to_memory || kind == AXI_R || kind == AXI_B || kind == FLIT_IN) stallable[bank] |= slot;
}

void cosim_subscribe(int channel) { always_open[channel / SLOTS] |= 1u << channel % SLOTS; }

void cosim_send(int pe, int channel, const void *payload, uint64_t ticket) {
    Item *item = item_new(cosim_state.now + 1, ticket);
    memcpy(item->words, payload, sizeof item->words);
    channel_append(pe, channel, item);
}

/* ---- Called by the wrapper, at a rising edge ---- */

/* A bit per slot: a source has a payload to offer, a sink is ready, or a trace is wanted. */
int cosim_open(int pe, int bank) {
    uint32_t open = always_open[bank] | queues[pe].due[bank];
    if (cosim_state.seed && this_step() && (open & stallable[bank])) {
        uint64_t a = random_word(&queues[pe].stall_random[bank]), b = random_word(&queues[pe].stall_random[bank]);
        open &= ~(stallable[bank] & a & a >> 32 & b); /* One cycle in eight. */
    }
    return open;
}

void cosim_put(int pe, int channel, const uint32_t *words) {
    if (channel >= CHANNELS) {
        memcpy(event_new(pe, channel, false), words, sizeof(uint32_t[PAYLOAD_WORDS]));
        return;
    }
    Kind kind = declared[channel].kind;
    if (kind >= AXI_AR) rules_note_traffic();
    if (kind == REPLY || kind == TRACE) {
        memcpy(event_new(pe, channel, kind == REPLY), words, sizeof(uint32_t[PAYLOAD_WORDS]));
    } else if (kind == FLIT_OUT) {
        link_receive(pe, channel, words);
    } else if (kind == CREDIT_OUT) {
        channels[pe][channel - 1].link.credits_held--;
    } else {
        axi_request(pe, channel, words);
    }
}

void cosim_get(int pe, int channel, uint32_t *words) {
    Channel *queue = &channels[pe][channel];
    Kind kind = declared[channel].kind;
    if (kind == COMMAND) queue->offered_ticket = queue->head->tag;
    else rules_note_traffic();
    if (kind == AXI_B) axi_answer_write(pe, channel - 2);
    if (kind == AXI_R) axi_fill_read_beat(pe, channel, queue->head);
    if (kind == FLIT_IN) link_sent(pe, channel);
    memcpy(words, queue->head->words, sizeof queue->head->words);
    channel_drop(pe, channel);
}

void cosim_taken(int pe, int channel) {
    uint64_t ticket = channels[pe][channel].offered_ticket;
    if (ticket) memcpy(event_new(pe, EVENT_ACCEPTED, true), &ticket, sizeof ticket);
}
