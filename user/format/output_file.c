// Creates the file of -o.
#include "format/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "util/log.h"

#define GZIP_OVERHEAD_BYTES 4096

int output_file_open(const char *path, bool may_hold_data)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0)
        return -1;
    if (!may_hold_data && (file.st_size || S_ISBLK(file.st_mode))) {
        close(fd);
        errno = EEXIST;
        return -1;
    }
    fcntl(fd, F_SETFL, O_APPEND);
    return fd;
}

bool output_file_complain(const char *path)
{
    if (errno == EEXIST)
        return log_error("%s already exists, and is not overwritten; remove it, or choose another name",
                         path);
    return log_error("cannot write %s: %s", path, errno == ENXIO ? "nothing is reading it" : strerror(errno));
}

int output_file_append(int fd, const char *path, const char *bytes, size_t size)
{
    off_t whole_size = lseek(fd, 0, SEEK_END);
    gzFile file = gzdopen(fcntl(fd, F_DUPFD_CLOEXEC, 0), text_ends_with(path, ".gz") ? "w" : "wT");
    if (!file)
        return errno;
    gzbuffer(file, size + GZIP_OVERHEAD_BYTES); // one write(), so that a kill does not split it
    int error = gzfwrite(bytes, 1, size, file) == size ? 0 : errno;
    if (gzclose(file) != Z_OK && !error)
        error = errno;
    if (error && whole_size >= 0 && ftruncate(fd, whole_size) != 0)
        log_verbose("cannot take a part of a record out of %s: %s", path, strerror(errno));
    return error;
}
