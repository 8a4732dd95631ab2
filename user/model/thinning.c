// Which records -q and --min leave out of the output.
#include "model/thinning.h"

bool record_is_event(const struct record *record)
{
    return record_length_ns(record).known || record->type == RECORD_STALL;
}

bool thinning_keeps(const struct thinning *thinning, const struct record *record)
{
    if (thinning->quiet && record_is_event(record))
        return false;
    optional length_ns = record_length_ns(record);
    return !length_ns.known || length_ns.value >= thinning->min_ns;
}
