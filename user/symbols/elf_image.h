// An untrusted ELF file, addressed as it would be loaded. It is read and never mapped, so that truncating
// it cannot crash us.
#pragma once

#include <gelf.h>

#include "process/maps.h"

#define ELF_BUILD_ID_BYTES 129
#define ELF_MAX_SEGMENTS 16
#define ELF_MAX_SECTION_BYTES (32 << 20)

struct elf_image {
    struct memory memory; // the file's bytes by address, not relocated
    int fd;
    GElf_Phdr segments[ELF_MAX_SEGMENTS];
    int segment_count;
    uint64_t function_table; // the address of .eh_frame_hdr, or 0
    bool has_symtab;
    char build_id[ELF_BUILD_ID_BYTES]; // in hex, or empty
    char debuglink[256];               // or empty
    uint32_t debuglink_crc;
};

// Takes over `fd` whatever the result. Returns NULL, or what is wrong with the file.
const char *elf_image_open(struct elf_image *image, int fd);
void elf_image_close(struct elf_image *image);

// Tells files apart. One seen through two overlays has two identities, which costs a second reading and no
// more.
struct file_identity {
    dev_t device;
    ino_t inode;
    off_t size;
    struct timespec changed;
    char build_id[ELF_BUILD_ID_BYTES];
};

struct file_identity elf_image_identity(const struct elf_image *image);
bool file_identity_equals(const struct file_identity *a, const struct file_identity *b);

// A libelf handle for the caller to end, or NULL.
Elf *elf_image_begin(const struct elf_image *image);

// Counts a transient error if a read has failed since the handle was made, on this thread.
void elf_image_end(Elf *elf);

// The section's contents, or NULL if they are damaged or past the size limit.
Elf_Data *elf_section_data(Elf_Scn *section);

bool elf_image_file_offset(const struct elf_image *image, uint64_t address, uint64_t *offset);

// What to add to the file's addresses to get those of a process that has this mapping of it.
bool elf_image_bias(const struct elf_image *image, const struct mapping *mapping, uint64_t *bias);

// The start of the last function at or before `address`, by the file's own unwind table; 0 if there is none.
uint64_t elf_image_function_start(const struct elf_image *image, uint64_t address);
