// Any mixture of plain and gzipped pieces reads as the text that was cut up.
#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "format/lines.h"
#include "format/output_file.h"

#define TEXT_BYTES 400000

TEST(pieces_of_any_size_and_form_read_back)
{
    static char text[TEXT_BYTES];
    for (uint64_t round = 0, seed = 1; round < 20; round++) {
        for (size_t i = 0; i < TEXT_BYTES; i++)
            text[i] = unit_random(&seed) % (2 << round) ? (char)('a' + unit_random(&seed) % 4) : '\n';
        AUTO_CLOSE int fd = memfd_create("pieces", 0);
        for (size_t done = 0, size; done < TEXT_BYTES; done += size) {
            size = 1 + unit_random(&seed) % (unit_random(&seed) % 2 ? 4 : 150000);
            size = MIN(size, TEXT_BYTES - done);
            assert_int_equal(output_file_append(fd, unit_random(&seed) % 2 ? ".gz" : "", text + done, size),
                             0);
        }
        lseek(fd, 0, SEEK_SET);
        AUTO_LINES struct lines *lines = lines_new(fd);
        size_t done = 0, length;
        for (const char *line; (line = lines_next(lines, &length)); done += length) {
            assert_int_equal(memcmp(line, text + done, length), 0);
            assert_ptr_equal(memchr(line, '\n', length - 1), NULL);
            assert_true(line[length - 1] == '\n' || done + length == TEXT_BYTES);
        }
        assert_int_equal(done, TEXT_BYTES);
        assert_int_equal(lines_end(lines), LINES_WHOLE);
    }
}
