// The recording of -o.
#include "output/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "format/output_file.h"
#include "model/copies.h"
#include "model/finding_log.h"
#include "output/async_writer.h"
#include "util/clock.h"
#include "util/log.h"

// Each batch is a whole gzip member, so that the file is sound whenever we are killed. Longer would compress
// better, but a record must be in the file within a second.
#define GZIP_GATHER_NS (400 * NS_PER_MS)
#define PLAIN_GATHER_NS (20 * NS_PER_MS)
#define PATIENCE_NS (5 * NS_PER_S)

struct opening {
    struct record record;
    struct opening *next, *prev;
};

struct recorder {
    struct destination destination;
    const char *path;
    int fd; // the writer's thread's; -1 for a pipe that has had no reader yet
    struct async_writer *writer;
    struct opening *openings; // the `start`, the `attach` of each live process, and each open finding
};

static int report(const struct recorder *recorder, int error)
{
    if (error)
        log_error("cannot write %s: %s; records are lost until SIGHUP reopens it", recorder->path,
                  strerror(error));
    return error;
}

static int append(struct destination *destination, const char *bytes, size_t size)
{
    struct recorder *recorder = (struct recorder *)destination;
    if (recorder->fd < 0)
        recorder->fd = open(recorder->path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    return report(recorder,
                  recorder->fd < 0 ? errno : output_file_append(recorder->fd, recorder->path, bytes, size));
}

static bool open_file(struct recorder *recorder, bool may_hold_data)
{
    struct stat file;
    recorder->fd = output_file_open(recorder->path, may_hold_data);
    return recorder->fd >= 0 ||
           (errno == ENXIO && stat(recorder->path, &file) == 0 && S_ISFIFO(file.st_mode));
}

static int reopen(struct destination *destination)
{
    struct recorder *recorder = (struct recorder *)destination;
    int old_fd = recorder->fd, error = open_file(recorder, true) ? 0 : errno;
    close_variable(&old_fd); // last, or a pipe's reader would see its end
    return report(recorder, error);
}

struct recorder *recorder_new(const char *path, bool appends)
{
    struct recorder *recorder = allocate_zeroed(sizeof(*recorder));
    recorder->destination = (struct destination){
        LOST_RECORDING, text_ends_with(path, ".gz") ? GZIP_GATHER_NS : PLAIN_GATHER_NS, append, reopen};
    recorder->path = path;
    if (!open_file(recorder, appends))
        output_file_complain(path);
    else if ((recorder->writer = async_writer_new(&recorder->destination, json_format_new())))
        return recorder;
    free(recorder);
    return NULL;
}

static bool is_outdated_by(const struct record *opening, const struct record *record)
{
    if (record->type == RECORD_DETACH)
        return opening->pid.known && opening->pid.value == record->pid.value;
    return opening->type == RECORD_FINDING &&
           text_equals(opening->finding.finding_id, record->finding.finding_id);
}

static void keep_openings(struct recorder *recorder, const struct record *record)
{
    struct opening *opening, *following;
    bool is_finding = record->type == RECORD_FINDING;
    if (is_finding || record->type == RECORD_DETACH) {
        DL_FOREACH_SAFE (recorder->openings, opening, following) {
            if (!is_outdated_by(&opening->record, record))
                continue;
            DL_DELETE(recorder->openings, opening);
            record_free(&opening->record);
            free(opening);
        }
    }
    if (record->type == RECORD_START || record->type == RECORD_ATTACH ||
        (is_finding && !finding_has_ended(&record->finding))) {
        opening = allocate_zeroed(sizeof(*opening));
        opening->record = opening_copy(record);
        DL_APPEND(recorder->openings, opening);
    }
}

bool recorder_write(struct recorder *recorder, const struct record *record)
{
    keep_openings(recorder, record);
    return async_writer_write(recorder->writer, record);
}

void recorder_reopen(struct recorder *recorder)
{
    async_writer_reopen(recorder->writer);
    struct opening *opening;
    DL_FOREACH (recorder->openings, opening) {
        struct record *record = &opening->record;
        if (record->type == RECORD_START)
            record->time_us = clock_wall_us(clock_now_ns());
        *(record->type == RECORD_START    ? &record->start.repeated
          : record->type == RECORD_ATTACH ? &record->attach.repeated
                                          : &record->finding.repeated) = known(true);
        async_writer_write(recorder->writer, record);
    }
}

bool recorder_finish(struct recorder *recorder)
{
    int error = async_writer_finish(recorder->writer, PATIENCE_NS);
    if (error == ETIMEDOUT)
        return log_error("%s has taken nothing for 5 seconds, so the end of the recording is lost",
                         recorder->path);
    return !error || log_error("the recording in %s is incomplete: %s", recorder->path, strerror(error));
}
