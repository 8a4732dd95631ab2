// Failures that may pass.
#include "util/setback.h"

#include <errno.h>

static _Thread_local unsigned count;
static _Thread_local int latest_error;

unsigned setback_count(void)
{
    return count;
}

int setback_error(void)
{
    return latest_error;
}

void setback_check_errno(void)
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

int setback_check(int result)
{
    if (result < 0)
        setback_check_errno();
    return result;
}
