// Makes untrusted bytes safe to show.
#include "util/unicode.h"

#include <limits.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

struct glyph {
    char bytes[16];
    int width;
};

const char *unicode_repair(struct arena *arena, const char *bytes)
{
    const uint8_t *next = (const uint8_t *)bytes, *end = next + strlen(bytes);
    if (!u8_check(next, end - next))
        return arena_text(arena, bytes);
    uint8_t *repaired = arena_allocate(arena, 3 * (end - next) + 1), *out = repaired;
    while (next < end) {
        ucs4_t character;
        next += u8_mbtouc(&character, next, end - next);
        out += u8_uctomb(out, character, 4);
    }
    return (const char *)repaired;
}

static struct glyph take_glyph(const char **text)
{
    struct glyph glyph = {0};
    if (**text >= ' ' && **text <= '~') // most are, and the tables are slow
        return (struct glyph){{*(*text)++}, 1};
    ucs4_t character;
    *text += u8_mbtouc(&character, (const uint8_t *)*text, strnlen(*text, 4));
    uint32_t invisible =
        UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf | UC_CATEGORY_MASK_Zl | UC_CATEGORY_MASK_Zp;
    if (uc_is_general_category_withtable(character, invisible)) {
        glyph.width =
            snprintf(glyph.bytes, sizeof(glyph.bytes), character < 0x80 ? "\\x%02x" : "\\u%04x", character);
    } else {
        u8_uctomb((uint8_t *)glyph.bytes, character, sizeof(glyph.bytes));
        glyph.width = MAX(uc_width(character, "UTF-8"), 0);
    }
    return glyph;
}

// Returns the columns used.
static int print_within(FILE *out, const char *text, int limit)
{
    int used = 0;
    while (*text) {
        struct glyph glyph = take_glyph(&text);
        if (glyph.width > limit - used)
            break;
        fputs(glyph.bytes, out);
        used += glyph.width;
    }
    return used;
}

int unicode_width(const char *text)
{
    int width = 0;
    while (*text)
        width += take_glyph(&text).width;
    return width;
}

void unicode_print(FILE *out, const char *text)
{
    print_within(out, text, INT_MAX);
}

void unicode_copy_printable(char *buffer, size_t size, const char *text)
{
    memset(buffer, 0, size);
    for (char *end = buffer; *text;) {
        struct glyph glyph = take_glyph(&text);
        if (strlen(glyph.bytes) >= size - (end - buffer))
            break;
        end = stpcpy(end, glyph.bytes);
    }
}

void unicode_print_column(FILE *out, const char *text, int width)
{
    bool fits = unicode_width(text) <= width;
    int used = print_within(out, text, fits ? width : width - 2);
    if (!fits)
        used += fprintf(out, "..");
    fprintf(out, "%*s", width - used, "");
}
