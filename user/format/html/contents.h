// The page's data, as page/types.d.ts describes it.
#pragma once

#include "format/html/digest.h"

// Writes as much of a closed digest as fits the page, as JSON that is safe inside a script element.
void contents_write(FILE *out, const struct digest *digest);
