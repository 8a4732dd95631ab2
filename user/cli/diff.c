// `gcpausesnoop diff`: compares two sets of recordings, or the times before and after a moment in one set.
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/shared.h"
#include "model/comparison.h"
#include "util/log.h"
#include "util/units.h"

struct diff_side {
    enum side side;
    struct comparison *comparison;
    struct replay *replay;
};

struct output {
    struct format *format;
    bool has_new_finding;
};

static void compare(void *context, const struct record *record)
{
    struct diff_side *side = context;
    comparison_add(side->comparison, side->side, record);
}

static void add_to_side(void *side, const struct record *record)
{
    replay_add(((struct diff_side *)side)->replay, record);
}

static void add_to_both(void *context, const struct record *record)
{
    struct diff_side *sides = context;
    add_to_side(&sides[SIDE_BEFORE], record);
    add_to_side(&sides[SIDE_AFTER], record);
}

static void print(void *context, const struct record *record)
{
    struct output *output = context;
    output->has_new_finding |= record->change.new_findings.count;
    output->format->write(output->format, stdout, record);
}

static bool read_sides(struct options *options, struct comparison *comparison, struct time_span *span)
{
    struct window windows[] = {options->window, options->window};
    if (options->at)
        windows[SIDE_BEFORE].until_us = windows[SIDE_AFTER].since_us = options->moment.from_us;
    struct diff_side sides[SIDE_COUNT];
    for (int i = 0; i < SIDE_COUNT; i++)
        sides[i] = (struct diff_side){i, comparison,
                                      replay_new(windows[i], (struct record_sink){compare, &sides[i]})};
    bool all_read =
        !options->at || inputs_read(options, &options->files, (struct record_sink){add_to_both, sides}, span);
    for (int i = 0; i < SIDE_COUNT; i++) {
        text_list files = {0};
        if (!options->at)
            all_read &= inputs_expand(options->files.items[i], &files, &options->arena) &&
                        inputs_read(options, &files, (struct record_sink){add_to_side, &sides[i]}, span);
        replay_finish(sides[i].replay);
    }
    return all_read;
}

// With nothing to compare, a gate must not open.
static bool has_both_sides(const struct options *options, const struct comparison *comparison,
                           struct time_span span)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        if (comparison_has_process(comparison, side))
            continue;
        if (!options->at)
            return log_error("%s has no process to compare", options->files.items[side]);
        return log_error("no process was traced %s %s; the recordings go from %s to %s",
                         side == SIDE_BEFORE ? "before" : "after",
                         units_date_and_time(options->moment.from_us).text,
                         units_date_and_time(span.from_us).text, units_date_and_time(span.to_us).text);
    }
    return true;
}

int command_diff(struct options *options)
{
    if (!inputs_place_times(options))
        return EXIT_USAGE;
    if (options->at && (options->moment.from_us < options->window.since_us ||
                        options->moment.from_us > options->window.until_us)) {
        log_error("--at must be between --since and --until");
        return EXIT_USAGE;
    }
    struct comparison *comparison = comparison_new();
    struct time_span span = TIME_SPAN_EMPTY;
    struct output output = {0};
    bool is_sound = read_sides(options, comparison, &span);
    bool has_both = is_sound ? has_both_sides(options, comparison, span)
                             : comparison_has_process(comparison, SIDE_BEFORE) &&
                                   comparison_has_process(comparison, SIDE_AFTER);
    if (has_both) {
        output.format =
            options->format ? options->format() : changes_format_new(cli_text_style(options, false));
        comparison_send(comparison, &(struct record_sink){print, &output});
        output.format->finish(output.format, stdout);
    }
    comparison_free(comparison);
    if (!cli_flush(stdout) || !is_sound || !has_both)
        return EXIT_FAILURE;
    return options->settings.checks && output.has_new_finding ? EXIT_FOUND : EXIT_SUCCESS;
}
