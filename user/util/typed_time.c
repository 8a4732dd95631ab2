// Dates and times as people type them.
#include "util/typed_time.h"

#include <ctype.h>
#include <strings.h>
#include <time.h>

#include "util/optional.h"

#define SECOND_US INT64_C(1000000)
#define MINUTE_US (60 * SECOND_US)
#define HOUR_US (60 * MINUTE_US)
#define DAY_US (24 * HOUR_US)
#define DIGITS "0123456789"
#define BLANKS " \t\r\n"
#define LAST_SECOND INT64_C(253402300799) // of the year 9999

#define NOT_A_TIME "is not a time; give one like 2026-03-01 14:03, 14:03:05.120, @1772373780 or 10m ago"

struct reading {
    struct tm fields;
    int64_t fraction_us, length_us;
    bool has_date, has_clock;
    optional zone_s; // east of UTC
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static bool take_word(const char **text, const char *word)
{
    size_t length = strlen(word);
    bool matches = strncasecmp(*text, word, length) == 0 && !isalpha((unsigned char)(*text)[length]);
    *text = matches ? skip_blanks(*text + length) : *text;
    return matches;
}

// Java's logs put a comma before it.
static const char *take_fraction(const char *text, int64_t *fraction_us, int64_t *length_us)
{
    *length_us = SECOND_US;
    if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
        return text;
    while (isdigit((unsigned char)*++text)) {
        *fraction_us += (*text - '0') * (*length_us / 10);
        *length_us = MAX(*length_us / 10, 1);
    }
    return text;
}

static const char *parse_epoch(const char *text, struct typed_time *time)
{
    size_t digits = strspn(text, DIGITS);
    int64_t seconds = strtoll(text, NULL, 10), fraction_us = 0;
    if (!digits || *skip_blanks(take_fraction(text + digits, &fraction_us, &time->length_us)))
        return NOT_A_TIME;
    if (seconds > LAST_SECOND)
        return "is too far in the future; give seconds, not milliseconds";
    time->from_us = seconds * SECOND_US + fraction_us;
    return NULL;
}

static int64_t take_unit(const char **text)
{
    static const struct {
        int64_t us;
        const char *names[5];
    } units[] = {{SECOND_US, {"s", "sec", "secs", "second", "seconds"}},
                 {MINUTE_US, {"m", "min", "mins", "minute", "minutes"}},
                 {HOUR_US, {"h", "hr", "hrs", "hour", "hours"}},
                 {DAY_US, {"d", "day", "days"}},
                 {7 * DAY_US, {"w", "week", "weeks"}}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units->names) && units[i].names[j]; j++)
            if (take_word(text, units[i].names[j]))
                return units[i].us;
    return 0;
}

// "10m ago", or "1 hour 30 minutes ago".
static const char *parse_age(const char *text, int64_t now_us, struct typed_time *time)
{
    double age_us = 0;
    do {
        char *end;
        double number = strtod(text, &end);
        if (end == text || end != text + strspn(text, DIGITS "."))
            return NOT_A_TIME;
        text = skip_blanks(end);
        int64_t unit_us = take_unit(&text);
        if (!unit_us)
            return "has no unit that is known; use s, m, h, d or w";
        age_us += number * (double)unit_us;
        time->length_us = MIN(unit_us, MINUTE_US);
    } while (!take_word(&text, "ago"));
    if (age_us > (double)now_us)
        return "is before 1970";
    time->from_us = now_us - (int64_t)age_us;
    return *text ? NOT_A_TIME : NULL;
}

static struct tm local_date(int64_t time_us, int days_later)
{
    struct tm date;
    localtime_r(&(time_t){time_us / SECOND_US}, &date);
    date.tm_mday += days_later;
    timegm(&date);
    return date;
}

static void take_date(const char **text, int64_t now_us, struct reading *reading)
{
    static const char *const formats[] = {"%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y",
                                          "%d-%b-%Y", "%d/%b/%Y", "%b %d %Y", "%b %d, %Y"};
    bool is_yesterday = take_word(text, "yesterday");
    if ((reading->has_date = is_yesterday || take_word(text, "today")))
        reading->fields = local_date(now_us, -is_yesterday);
    for (size_t i = 0; i < COUNT_OF(formats) && !reading->has_date; i++) {
        const char *rest = strptime(*text, formats[i], &reading->fields);
        if ((reading->has_date = rest && reading->fields.tm_year >= 1000 - 1900))
            *text = skip_blanks(rest + (*rest && strchr("Tt_:,", *rest) && rest[1]));
    }
    reading->fields.tm_hour = reading->fields.tm_min = reading->fields.tm_sec = 0;
    reading->length_us = DAY_US;
}

static void take_clock(const char **text, struct reading *reading)
{
    struct tm clock = {0};
    const char *rest = strptime(*text, "%H:%M", &clock);
    if (!(reading->has_clock = rest))
        return;
    const char *after_seconds = strptime(rest, ":%S", &clock);
    reading->length_us = MINUTE_US;
    *text = skip_blanks(
        after_seconds ? take_fraction(after_seconds, &reading->fraction_us, &reading->length_us) : rest);
    bool is_pm = clock.tm_hour && clock.tm_hour <= 12 && take_word(text, "pm");
    if (is_pm || (clock.tm_hour <= 12 && take_word(text, "am")))
        clock.tm_hour = clock.tm_hour % 12 + 12 * is_pm;
    reading->fields.tm_hour = clock.tm_hour;
    reading->fields.tm_min = clock.tm_min;
    reading->fields.tm_sec = clock.tm_sec;
}

static void take_zone(const char **text, struct reading *reading)
{
    struct tm zone = {0};
    if (take_word(text, "z") || take_word(text, "utc") || take_word(text, "gmt"))
        reading->zone_s = known(0);
    const char *rest = strptime(*text, "%z", &zone);
    if (rest) {
        reading->zone_s = known(zone.tm_gmtoff);
        *text = skip_blanks(rest);
    }
}

// As in 01/02/2026, which is January in some countries and February in others.
static bool has_year_last(const char *text)
{
    int length = 0;
    sscanf(text, "%*2[0-9]%*1[-/.]%*2[0-9]%*1[-/.]%*2[0-9]%n", &length);
    return length;
}

static const char *read_fields(const char *text, int64_t now_us, struct reading *reading)
{
    if (has_year_last(text))
        return "is ambiguous, since countries put the day and the month in different orders; "
               "give the year first, as in 2026-03-01";
    take_date(&text, now_us, reading);
    take_clock(&text, reading);
    if (!reading->has_date && !reading->has_clock)
        return *text && !*skip_blanks(text + strspn(text, DIGITS))
                   ? "is ambiguous; put @ before seconds since 1970, or give a date as 2026-03-01"
                   : NOT_A_TIME;
    take_zone(&text, reading);
    if (reading->has_clock && isalpha((unsigned char)*text))
        return "ends in a word that is not understood; zones' names are ambiguous, so give an offset such as "
               "+01:00, or Z";
    struct tm date = {.tm_year = reading->fields.tm_year,
                      .tm_mon = reading->fields.tm_mon,
                      .tm_mday = reading->fields.tm_mday};
    timegm(&date);
    if (reading->has_date && date.tm_mday != reading->fields.tm_mday)
        return "is a day that its month does not have";
    return *text ? NOT_A_TIME : NULL;
}

// There are two in the hour that the clocks repeat, and none in the hour that they skip.
static int moments_of(const struct reading *reading, int64_t moments_us[2])
{
    struct tm fields = reading->fields, local;
    int64_t as_utc = timegm(&fields);
    int count = 0;
    for (int days = -1; days <= 1; days += 2) {
        localtime_r(&(time_t){as_utc + days * (DAY_US / SECOND_US)}, &local);
        int64_t zone_s = reading->zone_s.known ? reading->zone_s.value : local.tm_gmtoff;
        int64_t moment_us = (as_utc - zone_s) * SECOND_US + reading->fraction_us;
        localtime_r(&(time_t){as_utc - zone_s}, &local);
        if ((reading->zone_s.known || local.tm_gmtoff == zone_s) && (!count || moments_us[0] != moment_us))
            moments_us[count++] = moment_us;
    }
    return count;
}

static const char *place_on_date(struct reading *reading, struct typed_time *time)
{
    int64_t moments_us[2];
    int count = moments_of(reading, moments_us);
    if (!count && !reading->has_clock) { // some zones skip midnight
        reading->fields.tm_hour = 1;
        count = moments_of(reading, moments_us);
    }
    if (!count)
        return "never happened here, because the clocks went forward; add an offset, such as +01:00";
    if (count > 1 && reading->has_clock)
        return "is ambiguous, because the clocks went back and it happened twice; add an offset, such as "
               "+01:00";
    *time = (struct typed_time){moments_us[0], reading->length_us};
    return time->from_us < -DAY_US ? "is before 1970" : NULL;
}

static const char *place_in_span(struct reading *reading, struct time_span span, struct typed_time *time)
{
    int64_t nearest_us = INT64_MAX;
    int inside = 0;
    // A span that goes on past these days has the time twice in them.
    for (int day = -2; day <= 3; day++) {
        struct tm date = local_date(span.from_us, day);
        reading->fields.tm_year = date.tm_year;
        reading->fields.tm_mon = date.tm_mon;
        reading->fields.tm_mday = date.tm_mday;
        int64_t moments_us[2];
        for (int i = moments_of(reading, moments_us); i--;) {
            int64_t distance_us = MAX(
                MAX(span.from_us - (moments_us[i] + reading->length_us - 1), moments_us[i] - span.to_us), 0);
            inside += !distance_us;
            if (distance_us < nearest_us)
                *time = (struct typed_time){moments_us[i], reading->length_us};
            nearest_us = MIN(nearest_us, distance_us);
        }
    }
    return inside > 1
               ? "is ambiguous, because the recordings have that time more than once; give the date too"
               : NULL;
}

bool typed_time_lacks_date(const char *text)
{
    struct reading reading = {0};
    return !read_fields(skip_blanks(text), 0, &reading) && !reading.has_date;
}

const char *typed_time_parse(const char *text, int64_t now_us, struct time_span span, struct typed_time *time)
{
    text = skip_blanks(text);
    if (*text == '@')
        return parse_epoch(text + 1, time);
    if (strcasestr(text, "ago"))
        return parse_age(text, now_us, time);
    const char *rest = text;
    if (take_word(&rest, "now") && !*rest) {
        *time = (struct typed_time){now_us, SECOND_US};
        return NULL;
    }
    struct reading reading = {0};
    const char *problem = read_fields(text, now_us, &reading);
    if (!problem)
        problem = reading.has_date ? place_on_date(&reading, time) : place_in_span(&reading, span, time);
    if (!problem)
        time->from_us = MAX(time->from_us, 0);
    return problem;
}
