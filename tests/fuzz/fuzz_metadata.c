// A .NET assembly's metadata, and the unwind codes of its methods.
#include "fuzz.h"

#include "runtimes/coreclr/metadata.h"
#include "runtimes/coreclr/unwind_codes.h"

#define BASE 0x100000
#define ROWS_TRIED 24

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    struct memory_copy copy = memory_copy_of(BASE, data, size);
    struct unwind_rule rule;
    unwind_codes_find_rule(&copy.memory,
                           &(struct managed_code){.start = BASE, .unwind_info = BASE + size / 2},
                           BASE + size / 3, size % 2, &rule);
    metadata_find(&copy.memory, BASE + size / 4);
    struct metadata metadata;
    if (!metadata_open(&metadata, &copy.memory, BASE))
        return 0;
    metadata_find_type(&metadata, "Shop.Ledger");
    metadata_callees(&metadata, size % ROWS_TRIED, &arena);
    struct record record = record_of_type(RECORD_ALLOC_STALL);
    struct thread thread = {0};
    for (uint32_t row = 0; row < ROWS_TRIED; row++) {
        const char *names[] = {metadata_type_name(&metadata, row, &arena),
                               metadata_field_name(&metadata, row, &arena),
                               metadata_method_name(&metadata, row, row * 2, &arena)};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (names[i])
                *list_append(&arena, &thread.stack) = names[i];
    }
    record.host = "host";
    record.pid = record.alloc_stall.total_ns = known(1);
    record.alloc_stall.thread = &thread;
    fuzz_check_record(NULL, &record);
    return 0;
}
