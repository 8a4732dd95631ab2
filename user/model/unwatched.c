// What could not be seen of a process.
#include "model/unwatched.h"

#define MAX_UNWATCHED 32

// Without these the figures are less detailed, but every problem is still found.
static const char *const details[] = {"runtime_version",
                                      "collector",
                                      "gc_id",
                                      "phases",
                                      "cycle_phases",
                                      "workers",
                                      "serial_steps",
                                      "safepoint_cleanup",
                                      "safepoint_leaving",
                                      "promoted_bytes",
                                      "allocated_bytes",
                                      "pause_heap_bytes",
                                      "mixed",
                                      "flags",
                                      "thread_names",
                                      "native_holders"};

void unwatched_add(missing_list *list, const char *feature, const char *reason, struct arena *arena)
{
    list_for_each (known, list)
        if (text_equals(known->feature, feature))
            return;
    if (list->count < MAX_UNWATCHED)
        *list_append(arena, list) =
            (struct missing_feature){arena_text(arena, feature), arena_text(arena, reason)};
}

static bool is_detail(const char *feature)
{
    for (size_t i = 0; i < COUNT_OF(details); i++)
        if (text_equals(details[i], feature))
            return true;
    return false;
}

missing_list unwatched_from_attach(const struct attach *attach, struct arena *arena)
{
    missing_list list = {0};
    if (attach->no_locks)
        unwatched_add(&list, "locks", "--no-locks was given", arena);
    list_for_each (missing, &attach->missing)
        if (!is_detail(missing->feature))
            unwatched_add(&list, missing->feature, missing->reason, arena);
    return list;
}

void unwatched_note_loss(missing_list *list, const struct lost *lost, struct arena *arena)
{
    if (text_equals(lost->what, LOST_UNRECORDED))
        unwatched_add(list, "pauses", "the input has some only in its totals", arena);
    else if (text_equals(lost->what, LOST_VIRTUAL_THREADS))
        unwatched_add(list, lost->what, "not all can be read from the heap, so their waits may be missed",
                      arena);
    else if (!text_equals(lost->what, LOST_STACKS))
        unwatched_add(list, lost->what ? lost->what : "events", "some were lost", arena);
}
