// What to do about each finding in Go.
#pragma once

#include "runtime/target.h"

// `processors` is GOMAXPROCS, or 0 if that is not known.
void go_cures_advise(struct target *target, unsigned processors);
