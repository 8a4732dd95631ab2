// Findings as text.
#pragma once

#include "format/format.h"

// In full when it opens, and briefly after that.
void text_print_finding(FILE *out, const struct record *record, const struct text_style *style);

// With when it began, and in which process. In full, it has its cure and threads too.
void text_print_listed_finding(FILE *out, const char *lead, const struct finding *finding, bool in_full,
                               const struct text_style *style);

// Those of a summary or of many processes, worst first.
void text_print_findings(FILE *out, const finding_list *findings, const struct text_style *style);

// "nothing wrong", "heap full", "deadlock +2", or "nothing wrong seen" if something was unwatched.
const char *text_health(const struct summary *summary, struct arena *arena);

void text_print_unwatched(FILE *out, const struct summary *summary);
