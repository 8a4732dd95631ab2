// Which records -q and --min leave out of the output.
#include "model/thinning.h"

bool record_is_event(const struct record *record)
{
    return record->type == RECORD_PAUSE;
}

bool thinning_keeps(const struct thinning *thinning, const struct record *record)
{
    if (thinning->quiet && record_is_event(record))
        return false;
    return record->type != RECORD_PAUSE || record->pause.total_ns.value >= thinning->min_ns;
}
