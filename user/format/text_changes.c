// The output of `diff` as text: the findings that are new, those that have gone, and then the figures.
#include <inttypes.h>

#include "format/format.h"
#include "format/text_findings.h"
#include "format/text_parts.h"
#include "model/labels.h"
#include "model/rates.h"
#include "model/unwatched.h"

// Without --details.
#define FINDINGS_IN_FULL 3

enum {
    NEW_FINDINGS,
    GONE_FINDINGS,
    FIGURES,
    PART_COUNT
};

struct changes_format {
    struct format format;
    struct text_style style;
    struct part {
        FILE *out;
        char *bytes;
        size_t size;
    } parts[PART_COUNT];
    int64_t services, changed, new_findings;
    optional before_ns, after_ns;
    missing_list unwatched;
    struct arena arena;
};

static const char *rate_label(const struct summary *summary, enum rate rate, struct arena *arena)
{
    optional_real figure = rate_of(summary, rate);
    if (!figure.known)
        return "-";
    if (rate == RATE_STOPPED)
        return arena_text(arena, units_share(summary->total_ns, summary->traced_ns).text);
    if (rate == RATE_P50 || rate == RATE_P99)
        return arena_text(arena, units_duration(rate == RATE_P50 ? summary->p50_ns : summary->p99_ns).text);
    return arena_printf(arena, "%.*f", figure.value >= 100 ? 0 : figure.value >= 10 ? 1 : 2, figure.value);
}

static void print_rates(FILE *out, const struct change *change, bool shows_all)
{
    static const char *const titles[] = {
        [RATE_STOPPED] = "stopped",
        [RATE_PAUSES] = "pauses a minute",
        [RATE_P50] = "median pause",
        [RATE_P99] = "p99 pause",
        [RATE_MEMORY_WAITERS] = "threads waiting for memory",
        [RATE_LOCK_WAITERS] = "threads waiting for locks",
    };
    AUTO_ARENA struct arena arena = {0};
    const struct summary *before = &change->before->rollup.summary, *after = &change->after->rollup.summary;
    for (int rate = 0; rate < RATE_COUNT; rate++) {
        bool has_changed = rate_has_changed(before, after, rate);
        // Fewer pauses are no good news if they are longer, so the share stopped goes with any other figure.
        if (has_changed || shows_all || rate == RATE_STOPPED)
            fprintf(out, "  %-26s %7s -> %s%s\n", titles[rate], rate_label(before, rate, &arena),
                    rate_label(after, rate, &arena), shows_all && has_changed ? "  (changed)" : "");
    }
}

static void print_service(FILE *out, const struct record *record, bool shows_all)
{
    AUTO_ARENA struct arena arena = {0};
    const struct change *change = &record->change;
    unicode_print(out, service_label(record->name, record->workload, &arena));
    fputs(!change->before ? " is new.\n" : !change->after ? " is no longer seen.\n" : ":\n", out);
    if (change->before && change->after)
        print_rates(out, change, shows_all);
}

static void add_side(struct changes_format *text, const struct record *side, optional *traced_ns)
{
    if (!side)
        return;
    optional_add(traced_ns, side->rollup.summary.traced_ns);
    list_for_each (each, &side->rollup.summary.unwatched)
        unwatched_add(&text->unwatched, each->feature, each->reason, &text->arena);
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    (void)out;
    struct changes_format *text = (struct changes_format *)format;
    const struct change *change = &record->change;
    list_for_each (finding, &change->new_findings)
        text_print_listed_finding(text->parts[NEW_FINDINGS].out, "NEW ", finding,
                                  text->style.details || text->new_findings++ < FINDINGS_IN_FULL,
                                  &text->style);
    list_for_each (finding, &change->gone_findings)
        text_print_listed_finding(text->parts[GONE_FINDINGS].out, "GONE ", finding, false,
                                  &(struct text_style){0});
    bool has_figures = change->changed_rates.count || !change->before || !change->after;
    if (has_figures || text->style.details)
        print_service(text->parts[FIGURES].out, record, text->style.details);
    text->services++;
    text->changed += has_figures || change->new_findings.count || change->gone_findings.count;
    add_side(text, change->before, &text->before_ns);
    add_side(text, change->after, &text->after_ns);
}

static void finish(struct format *format, FILE *out)
{
    struct changes_format *text = (struct changes_format *)format;
    for (struct part *part = text->parts; part < text->parts + PART_COUNT; part++) {
        fclose(part->out);
        fprintf(out, "%s%s", part->bytes, part->size ? "\n" : "");
        free(part->bytes);
    }
    if (text->changed)
        fprintf(out, "%" PRId64 " of %" PRId64 " service%s changed", text->changed, text->services,
                units_plural(text->services));
    else
        fprintf(out, "No change%s in %" PRId64 " service%s", text->unwatched.count ? " seen" : "",
                text->services, units_plural(text->services));
    fprintf(out, ", in %s of tracing before and %s after.\n", units_duration(text->before_ns).text,
            units_duration(text->after_ns).text);
    text_print_missing(out, "Not always watched:", &text->unwatched, 2);
    arena_free(&text->arena);
    free(text);
}

struct format *changes_format_new(struct text_style style)
{
    struct changes_format *text = allocate_zeroed(sizeof(*text));
    text->format = (struct format){write_record, finish};
    text->style = style;
    for (struct part *part = text->parts; part < text->parts + PART_COUNT; part++)
        part->out = must(open_memstream(&part->bytes, &part->size));
    return &text->format;
}
