// Names the processes that had the CPUs while a pause waited for one.
#include "why/neighbours.h"

#include "model/verdict.h"

#define MAX_NEIGHBOURS 3
// One that had less than this part of what the busiest had was only passing.
#define LEAST_PART 10

static int most_first(const void *left, const void *right)
{
    const struct cpu_user *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

void neighbours_add(struct why *why, const struct neighbours_event *seen, int64_t pause_began_ns,
                    const struct target *target, struct arena *arena)
{
    if (!text_equals(why->verdict, verdict_name(VERDICT_CPU_CONTENDED)) ||
        (int64_t)seen->header.time_ns != pause_began_ns)
        return;
    struct neighbours_event sorted = *seen;
    qsort(sorted.users, MAX_CPU_USERS, sizeof(*sorted.users), most_first);
    for (const struct cpu_user *user = sorted.users;
         user < sorted.users + MAX_NEIGHBOURS && user->ns > sorted.users->ns / LEAST_PART; user++) {
        bool is_itself = (pid_t)user->pid == target->process.pid;
        *list_append(arena, &why->neighbours) = (struct neighbour){
            .pid = {user->pid, user->pid},
            .name = is_itself ? arena_text(arena, target->name) : arena_printf(arena, "%.15s", user->comm),
            .cpu_ns = known((int64_t)user->ns)};
    }
}
