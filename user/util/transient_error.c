// Failures that may pass.
#include "util/transient_error.h"

#include <errno.h>

static _Thread_local unsigned count;
static _Thread_local int latest_error;

unsigned transient_error_count(void)
{
    return count;
}

int transient_error_latest(void)
{
    return latest_error;
}

void transient_error_note(void)
{
    static const int passing[] = {EMFILE, ENFILE,   ENOMEM,       EAGAIN,    EINTR,    EIO,
                                  ESTALE, ENOTCONN, ECONNABORTED, ETIMEDOUT, EHOSTDOWN};
    for (size_t i = 0; i < COUNT_OF(passing); i++) {
        if (errno == passing[i]) {
            latest_error = errno;
            count++;
        }
    }
}

int transient_error_check(int result)
{
    if (result < 0)
        transient_error_note();
    return result;
}
