// Tells by its contents whether a process's own program has a runtime linked in.
#include "runtime/programs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "process/root.h"
#include "symbols/elf_image.h"
#include "util/log.h"
#include "util/transient_error.h"

// A host runs far more programs than file_cache.c has room for.
#define SETS 256
#define WAYS 8

static struct known_program {
    uint64_t device, inode, size;
    int64_t changed_ns;
    const struct runtime *runtime;
} known_programs[SETS][WAYS]; // the latest first

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static bool identify(int fd, struct known_program *program)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    *program = (struct known_program){
        .device = status.st_dev,
        .inode = status.st_ino,
        .size = status.st_size,
        .changed_ns = (int64_t)((uint64_t)status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec)};
    return true;
}

static struct known_program *set_of(const struct known_program *program)
{
    return known_programs[(program->inode ^ program->size ^ program->device) % SETS];
}

static bool recall(struct known_program *program)
{
    const struct known_program *set = set_of(program);
    bool is_known = false;
    pthread_mutex_lock(&mutex);
    for (const struct known_program *each = set; each < set + WAYS && !is_known; each++) {
        is_known = memcmp(each, program, offsetof(struct known_program, runtime)) == 0;
        program->runtime = is_known ? each->runtime : NULL;
    }
    pthread_mutex_unlock(&mutex);
    return is_known;
}

static void remember(const struct known_program *program)
{
    struct known_program *set = set_of(program);
    pthread_mutex_lock(&mutex);
    memmove(set + 1, set, (WAYS - 1) * sizeof(*set));
    *set = *program;
    pthread_mutex_unlock(&mutex);
}

// Takes over the descriptor.
static const struct runtime *read_program(int fd)
{
    struct elf_image file;
    const struct runtime *found = NULL;
    if (!elf_image_open(&file, fd))
        for (const struct runtime *const *runtime = runtimes; *runtime && !found; runtime++)
            found = (*runtime)->is_linked_into && (*runtime)->is_linked_into(&file) ? *runtime : NULL;
    elf_image_close(&file);
    return found;
}

const struct runtime *runtime_of_program(const struct process *process)
{
    unsigned errors = transient_error_count();
    int path_fd = transient_error_check(openat(process->directory_fd, "exe", O_PATH | O_CLOEXEC));
    struct known_program program = {0};
    if (path_fd < 0 || !identify(path_fd, &program) || recall(&program)) {
        close_variable(&path_fd);
        return program.runtime;
    }
    int fd = reopen_regular_file(path_fd);
    if (fd < 0)
        return NULL;
    program.runtime = read_program(fd);
    log_verbose("the program of process %d has %s linked in", process->pid,
                program.runtime ? program.runtime->name : "no runtime");
    if (transient_error_count() == errors)
        remember(&program);
    return program.runtime;
}
