// One self-contained page: the files in page/, which the Makefile joins, around a digest of the records.
#include "format/format.h"
#include "format/html/contents.h"

#define DATA_ELEMENT "<script type=\"application/json\" id=\"data\">"

extern const char html_page[];
__asm__(".pushsection .rodata\n"
        ".global html_page\n"
        "html_page: .incbin \"" PAGE_FILE "\"\n"
        ".byte 0\n"
        ".popsection");

struct html {
    struct format format;
    struct digest digest;
};

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    (void)out;
    digest_add(&((struct html *)format)->digest, record);
}

static void finish(struct format *format, FILE *out)
{
    struct digest *digest = &((struct html *)format)->digest;
    const char *rest = strstr(html_page, DATA_ELEMENT) + strlen(DATA_ELEMENT);
    digest_close(digest);
    fwrite(html_page, 1, rest - html_page, out);
    contents_write(out, digest);
    fputs(rest, out);
    digest_free(digest);
    free(format);
}

struct format *html_format_new(void)
{
    struct html *html = allocate_zeroed(sizeof(*html));
    html->format = (struct format){write_record, finish};
    digest_init(&html->digest);
    return &html->format;
}
