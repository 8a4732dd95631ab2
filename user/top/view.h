// What `top` has on the screen, as lines of text, and what the keys do to it.
#pragma once

#include "top/board.h"

#define VIEW_MAX_FILTER 64

enum view_key {
    VIEW_UP = 0x1000,
    VIEW_DOWN,
    VIEW_PAGE_UP,
    VIEW_PAGE_DOWN,
    VIEW_FIRST,
    VIEW_LAST,
    VIEW_OPEN,
    VIEW_BACK,
    VIEW_ERASE,
};

// A zeroed view is the table, worst first.
struct view {
    int width, height;
    int sort;
    bool is_reversed;
    char filter[VIEW_MAX_FILTER];
    bool is_typing;
    int64_t chosen_pid; // 0 for whichever is first
    int move;           // that the keys have asked for, in lines
    bool is_open;
    int table_top, details_top;
};

enum tone {
    TONE_PLAIN,
    TONE_WARNING,
    TONE_CRITICAL,
};

struct view_line {
    const char *text; // safe for a terminal
    enum tone tone;
    bool is_highlighted;
};

typedef LIST_OF(struct view_line) view_lines;

// Takes a byte, or a view_key. False if it asks to quit.
bool view_press(struct view *view, int key);

// One for each line of the screen.
view_lines view_compose(struct view *view, struct board *board, int64_t now_us, struct arena *arena);
