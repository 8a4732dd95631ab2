// Numbers as people read them.
#include "util/units.h"

#include <inttypes.h>
#include <time.h>

static const struct label unknown = {"-"};

static struct label three_digits(double value, const char *unit)
{
    struct label label;
    snprintf(label.text, sizeof(label.text), "%.*f%s",
             value < 9.995   ? 2
             : value < 99.95 ? 1
                             : 0,
             value, unit);
    return label;
}

struct label units_duration(optional ns)
{
    if (!ns.known)
        return unknown;
    double value = (double)ns.value;
    if (value >= 999.5e6)
        return three_digits(value / 1e9, "s");
    if (value >= 999.5e3)
        return three_digits(value / 1e6, "ms");
    if (value >= 1e3)
        return three_digits(value / 1e3, "us");
    struct label label;
    snprintf(label.text, sizeof(label.text), "%dns", (int)ns.value);
    return label;
}

struct label units_size(optional bytes)
{
    static const char *const units[] = {"K", "M", "G", "T", "P", "E"};
    if (!bytes.known || !bytes.value)
        return units_count(bytes);
    double value = (double)bytes.value / 1024;
    size_t unit = 0;
    for (; value >= 999.5; unit++)
        value /= 1024;
    return three_digits(value, units[unit]);
}

struct label units_count(optional count)
{
    struct label label = unknown;
    if (count.known)
        snprintf(label.text, sizeof(label.text), "%" PRId64, count.value);
    return label;
}

struct label units_share(optional part, optional whole)
{
    if (!part.known || !whole.known || whole.value <= 0)
        return unknown;
    // A pause counts where it ends, so it can be longer than the interval that holds it.
    double percent = MIN(100.0 * (double)part.value / (double)whole.value, 100.0);
    return part.value && percent < 0.005 ? (struct label){"<0.01%"} : three_digits(percent, "%");
}

static struct label local_time(const char *format, int64_t time_us)
{
    struct label label;
    time_t seconds = time_us / 1000000;
    struct tm local;
    size_t length = strftime(label.text, sizeof(label.text), format, localtime_r(&seconds, &local));
    snprintf(label.text + length, sizeof(label.text) - length, ".%03d", (int)(time_us / 1000 % 1000));
    return label;
}

struct label units_time_of_day(int64_t time_us)
{
    return local_time("%T", time_us);
}

struct label units_date_and_time(int64_t time_us)
{
    return local_time("%F %T", time_us);
}

const char *units_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
