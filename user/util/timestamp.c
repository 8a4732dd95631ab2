// RFC 3339 times.
#include "util/timestamp.h"

#include <ctype.h>
#include <time.h>

#define US_PER_S 1000000

struct timestamp timestamp_format(int64_t time_us)
{
    struct timestamp stamp;
    time_t seconds = time_us / US_PER_S;
    struct tm utc;
    size_t length = strftime(stamp.text, sizeof(stamp.text), "%FT%T", gmtime_r(&seconds, &utc));
    snprintf(stamp.text + length, sizeof(stamp.text) - length, ".%06dZ", (int)(time_us % US_PER_S));
    return stamp;
}

bool timestamp_parse(const char *text, int64_t *time_us)
{
    struct tm time = {0}, zone = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &time);
    if (!rest)
        return false;
    int fraction_us = 0;
    if (*rest == '.' && isdigit((unsigned char)rest[1]))
        for (int place = US_PER_S / 10; isdigit((unsigned char)*++rest); place /= 10)
            fraction_us += (*rest - '0') * place;
    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return false;
    *time_us = (timegm(&time) - zone.tm_gmtoff) * US_PER_S + fraction_us;
    return *time_us >= 0;
}
