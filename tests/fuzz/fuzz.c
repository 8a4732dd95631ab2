// What the fuzzers share.
#include "fuzz.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/format.h"
#include "format/json_read.h"

int fuzz_file(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    if (pwrite(fd, data, size, 0) != (ssize_t)size)
        abort();
    return fd;
}

int fuzz_process_directory(int file_fd, const char *const names[])
{
    static int link_fd = -1; // the links are made once, and this changes what they lead to
    if (link_fd < 0) {
        link_fd = dup(file_fd);
        mkdir("process", 0700);
        mkdir("process/map_files", 0700);
        AUTO_ARENA struct arena arena = {0};
        for (; *names; names++) {
            const char *path = arena_printf(&arena, "process/%s", *names);
            unlink(path);
            if (symlink(arena_printf(&arena, "/proc/self/fd/%d", link_fd), path) != 0)
                abort();
        }
    }
    dup2(file_fd, link_fd);
    return open("process", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static char *render(struct format *format, const struct record *record)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    format->write(format, out, record);
    format->finish(format, out);
    fclose(out);
    for (size_t i = 0; i < size; i++)
        if ((uint8_t)text[i] < ' ' && text[i] != '\n')
            abort();
    return text;
}

void fuzz_check_record(void *unused, const struct record *record)
{
    (void)unused;
    free(render(text_format_new((struct text_style){.phases = true}), record));
    AUTO_FREE char *json = render(json_format_new(), record);
    AUTO_RECORD struct record again = record_of_type(RECORD_START);
    const char *problem = NULL;
    if (json_read_record(json, strlen(json), &again, &problem) != JSON_READ_OK) {
        printf("%s: %s", problem, json);
        fflush(stdout);
        abort();
    }
}

// No fuzzer has a kernel side. The linker puts this in place of the one call that decoding makes to it.
int64_t __wrap_kernel_switches_since_ns(
    const void *kernel) // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
{
    (void)kernel;
    return 1;
}
