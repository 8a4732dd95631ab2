// `top` on a terminal.
#pragma once

#include "format/format.h"

// It takes over the terminal at the first record, and gives it back at the finish, or at a fatal signal. Call
// it before any thread starts. NULL, with a message, if there is no terminal that can show it.
struct format *screen_format_new(void);
