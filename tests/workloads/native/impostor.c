// Pretends to be a JVM. It is both the program and, under the name libjvm.so, the library: it has HotSpot's
// tables and safepoint functions, and fills all that the tracer reads with nonsense. Prints "ready", then:
//
//   pause N   calls the safepoint functions N times, with new nonsense each time
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define SYMBOL(name) __asm__(name) __attribute__((used))

struct field {
    const char *type, *name;
    uint64_t is_static, offset;
    const void *address;
};

static uint64_t tangle[512];
static const void *heap = tangle;
static const char *command = "evil\x1b]0;title\x07\x1b[2J\xc2\x9b\"\\\n";
static const char *operation_names[] SYMBOL("_ZN12VM_Operation6_namesE") = {"\x1b[31m\r\n\"", "\xff\xfe",
                                                                            (char *)8};
static volatile int64_t begin_time SYMBOL("_ZN16SafepointTracing29_last_safepoint_begin_time_nsE");
static volatile int64_t sync_time SYMBOL("_ZN16SafepointTracing28_last_safepoint_sync_time_nsE");
static volatile int64_t end_time SYMBOL("_ZN16SafepointTracing27_last_safepoint_end_time_nsE");
static volatile int32_t operation SYMBOL("_ZN16SafepointTracing13_current_typeE");

static const struct field fields[] = {
    {"Universe", "_collectedHeap", 1, 0, &heap},
    {"Arguments", "_java_command", 1, 0, &command},
    {"ThreadsSMRSupport", "_java_thread_list", 1, 0, &heap},
    {"ThreadsList", "_length", 0, 8, NULL},
    {"JavaThread", "_osthread", 0, UINT64_MAX, NULL},
    {NULL, NULL, 0, 0, NULL},
};

const struct field *gHotSpotVMStructs = fields;
uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct field);
uint64_t gHotSpotVMStructEntryTypeNameOffset = 0;
uint64_t gHotSpotVMStructEntryFieldNameOffset = 8;
uint64_t gHotSpotVMStructEntryIsStaticOffset = 16;
uint64_t gHotSpotVMStructEntryOffsetOffset = 24;
uint64_t gHotSpotVMStructEntryAddressOffset = 32;

#define PROBED(function, name)                                                                               \
    static void function(void) __asm__(name);                                                                \
    __attribute__((noinline)) static void function(void)                                                     \
    {                                                                                                        \
        tangle[random() % 512] = (uintptr_t)&tangle[random() % __LINE__];                                    \
    }

PROBED(begin, "_ZN14RuntimeService22record_safepoint_beginEl")
PROBED(synchronized, "_ZN14RuntimeService29record_safepoint_synchronizedEl")
PROBED(end, "_ZN14RuntimeService20record_safepoint_endEl")

static int64_t nonsense(void)
{
    static const int64_t edges[] = {0, 1, -1, INT64_MAX, INT64_MIN, INT64_MAX / 2};
    return random() % 4 ? edges[random() % 6] : random() << random() % 32;
}

static void *idle(void *unused)
{
    prctl(PR_SET_NAME, "\x1b[2J\x07");
    pause();
    return unused;
}

int main(void)
{
    for (size_t i = 0; i < 512; i++)
        tangle[i] = (uintptr_t)&tangle[i * 7 % 512];
    pthread_create(&(pthread_t){0}, NULL, idle, NULL);
    setlinebuf(stdout);
    puts("ready");
    for (char line[64]; fgets(line, sizeof(line), stdin); puts("done 0")) {
        for (long count = strtol(line + sizeof("pause"), NULL, 10); count > 0; count--) {
            operation = (int32_t)(random() % 2 ? random() % 3 : nonsense());
            begin();
            synchronized();
            begin_time = nonsense(), sync_time = nonsense(), end_time = nonsense();
            end();
        }
    }
    return 0;
}
