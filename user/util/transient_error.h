// Failures that may pass, such as running out of descriptors or an I/O error. The code that meets one can
// often say only "not found". Comparing this thread's count before and after tells a caller that an answer
// is not to be trusted or kept.
#pragma once

#include "util/base.h"

unsigned transient_error_count(void);

// The errno of the latest.
int transient_error_latest(void);

// Counts one if errno is of that sort. It leaves errno as it is.
void transient_error_note(void);

// Passes on the result of a call that gives -1 and errno on failure.
int transient_error_check(int result);
