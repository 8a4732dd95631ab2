// Which records -q and --min leave out of the output.
#include "model/thinning.h"

bool record_is_event(const struct record *record)
{
    return record_length_ns(record).known || record->type == RECORD_STALL ||
           record->type == RECORD_THROTTLE || record->type == RECORD_HANDSHAKE;
}

bool thinning_keeps(const struct thinning *thinning, const struct record *record)
{
    if (thinning->quiet && record_is_event(record))
        return false;
    optional length_ns = record->type == RECORD_HANDSHAKE  ? record->handshake.total_ns
                         : record->type == RECORD_THROTTLE ? record->throttle.throttled_ns
                                                           : record_length_ns(record);
    return !length_ns.known || length_ns.value >= thinning->min_ns;
}

struct record thinning_marked(const struct thinning *thinning, const struct record *record)
{
    struct record copy = *record;
    if (record->type == RECORD_START && (thinning->quiet || thinning->min_ns))
        copy.start.thinned = known(true);
    return copy;
}
