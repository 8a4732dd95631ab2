// What something has cost lately.
#include "findings/recent.h"

void sum_add(struct sum *sum, const struct sum *part)
{
    if (part->from_us && (!sum->from_us || part->from_us < sum->from_us))
        sum->from_us = part->from_us;
    sum->ns += part->ns;
    sum->max_ns = MAX(sum->max_ns, part->max_ns);
    sum->count += part->count;
    sum->points += part->points;
}

static int64_t first_slot(const struct recent *recent, int64_t from_us)
{
    return MAX(MAX(from_us / RECENT_SLOT_US, 0), recent->newest - RECENT_SLOTS + 1);
}

void recent_add(struct recent *recent, const struct sum *part, int64_t to_us)
{
    int64_t last = to_us / RECENT_SLOT_US;
    for (int64_t slot = MAX(MAX(recent->newest + 1, last - RECENT_SLOTS + 1), 0); slot <= last; slot++)
        recent->slots[slot % RECENT_SLOTS] = (struct sum){0};
    recent->newest = MAX(recent->newest, last);
    for (int64_t slot = first_slot(recent, part->from_us); slot <= last; slot++) {
        int64_t from_us = MAX(part->from_us, slot * RECENT_SLOT_US);
        int64_t inside_us = MIN(to_us, (slot + 1) * RECENT_SLOT_US) - from_us;
        double fraction = to_us > part->from_us ? (double)inside_us / (double)(to_us - part->from_us) : 1;
        sum_add(&recent->slots[slot % RECENT_SLOTS],
                &(struct sum){from_us, part->ns * fraction, part->max_ns, part->count * fraction,
                              part->points * fraction});
    }
}

struct sum recent_sum(const struct recent *recent, int64_t from_us, int64_t to_us)
{
    struct sum sum = {0};
    for (int64_t slot = first_slot(recent, from_us); slot <= MIN(to_us / RECENT_SLOT_US, recent->newest);
         slot++)
        sum_add(&sum, &recent->slots[slot % RECENT_SLOTS]);
    return sum;
}
