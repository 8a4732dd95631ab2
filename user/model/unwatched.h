// What could not be seen of a process, and so could have been wrong without a finding.
#pragma once

#include "model/record.h"

missing_list unwatched_from_attach(const struct attach *attach, struct arena *arena);

// Adds to the list, unless it has that feature or is long already. It copies the texts.
void unwatched_add(missing_list *list, const char *feature, const char *reason, struct arena *arena);

// Adds what a `lost` record leaves unseen, if anything.
void unwatched_note_loss(missing_list *list, const struct lost *lost, struct arena *arena);
