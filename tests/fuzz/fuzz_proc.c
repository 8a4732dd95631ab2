// The files of /proc/PID, and the strings in which a JVM says what it is.
#include "fuzz.h"

#include "process/maps.h"
#include "process/workload.h"
#include "runtime/runtime.h"
#include "runtimes/hotspot/identity.h"
#include "symbols/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = fuzz_file(data, size);
    AUTO_CLOSE int directory_fd =
        fuzz_process_directory(fd, (const char *[]){"maps", "status", "comm", NULL});
    struct process process = {.directory_fd = directory_fd};
    struct mapping mapping;
    runtime_of_process(&process, &mapping, &arena);
    maps_path_of_inode(&process, 12, &arena);
    process_status_number(&process, "Threads");
    process_program_name(&process, &arena);

    // Not from the arena, in which the sanitizer cannot see an overrun.
    AUTO_FREE char *text = memcpy(allocate_zeroed(size + 1), data, size);
    size_t first_size = MIN(strlen(text) + 1, size);
    struct record record = record_of_type(RECORD_ATTACH);
    struct cgroup_identity cgroup = cgroup_parse(text, &arena);
    record.host = demangle(text, &arena);
    record.pid = known(1);
    record.name = hotspot_name(text, text + first_size, size - first_size, &arena);
    record.attach.runtime_version = hotspot_version(text, &arena);
    record.attach.cgroup = cgroup.path;
    record.attach.container_id = cgroup.container_id;
    record.attach.unit = cgroup.unit;
    record.workload = workload_of_pod(text, "node", &arena);
    struct container_names names = {0};
    container_parse_log_link(text, "0123456789abcdef", &names, &arena);
    record.attach.pod = names.pod;
    fuzz_check_record(NULL, &record);
    return 0;
}
