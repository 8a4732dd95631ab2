// Failures that may pass, such as running out of descriptors or an I/O error. The code that meets one can
// often say only "not found". Comparing this thread's count before and after tells a caller that an answer
// is not to be trusted or kept.
#pragma once

#include "util/base.h"

unsigned setback_count(void);

// The errno of the latest.
int setback_error(void);

// Counts one if errno is of that sort. It leaves errno as it is.
void setback_check_errno(void);

// Passes on the result of a call that gives -1 and errno on failure.
int setback_check(int result);
