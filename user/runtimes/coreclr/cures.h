// What to do about each finding in .NET.
#pragma once

#include "runtimes/coreclr/clr.h"

void cures_advise(const struct clr *clr, bool is_server);
