// `top` on a terminal. It has a thread of its own, so a terminal that stops reading never holds up the trace.
#include "top/screen.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#include "top/view.h"
#include "util/clock.h"
#include "util/log.h"

#define REFRESH_MS 1000
// Processes are found in the first moments.
#define FIRST_REFRESH_MS 200
#define ESCAPE 27
#define ESCAPE_DELAY_MS 50
#define DELETE 127
#define INSTEAD "use `gcpausesnoop -q -i 10` for the same as plain text, or add --json"

struct screen {
    struct format format;
    SCREEN *terminal;
    pthread_mutex_t mutex; // for the board
    struct board *board;
    struct view view;
    pthread_t thread;
    bool has_thread;
    int end_fd;
};

// What a signal handler needs, since it may not call ncurses.
static struct {
    struct termios modes;
    char sequence[128];
    int error_fd; // the real standard error, while messages are held back
    int held_fd;
} saved = {.error_fd = -1};

// Messages would be drawn over, so they wait until the screen has gone.
static void hold_messages(void)
{
    if (!isatty(STDERR_FILENO) || (saved.held_fd = memfd_create("messages", MFD_CLOEXEC)) < 0)
        return;
    saved.error_fd = dup(STDERR_FILENO);
    dup2(saved.held_fd, STDERR_FILENO);
}

static void release_messages(void)
{
    if (saved.error_fd < 0)
        return;
    dup2(saved.error_fd, STDERR_FILENO);
    saved.error_fd = -1;
    char bytes[1024];
    lseek(saved.held_fd, 0, SEEK_SET);
    for (ssize_t size; (size = read(saved.held_fd, bytes, sizeof(bytes))) > 0;)
        if (write(STDERR_FILENO, bytes, size) < 0)
            break;
}

static void restore_terminal(void)
{
    if (*saved.sequence && write(STDOUT_FILENO, saved.sequence, strlen(saved.sequence)) >= 0)
        tcsetattr(STDOUT_FILENO, TCSANOW, &saved.modes);
    release_messages();
}

static void on_fatal_signal(int number)
{
    restore_terminal();
    raise(number);
}

// The tracer ends normally on those that it blocks, and ncurses sees to suspending.
static void catch_fatal_signals(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        const char *sequence = tigetstr(capabilities[i]);
        size_t length = strlen(saved.sequence);
        snprintf(saved.sequence + length, sizeof(saved.sequence) - length, "%.*s",
                 sequence ? (int)strcspn(sequence, "$") : 0, sequence ? sequence : "");
    }
    atexit(restore_terminal);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        bool is_harmless = number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH ||
                           number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
        if (!is_harmless && sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(number, &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND},
                      NULL);
    }
}

// Only the screen's thread may run the handlers that ncurses has for these.
static void mask_terminal_signals(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGWINCH);
    sigaddset(&signals, SIGTSTP);
    pthread_sigmask(how, &signals, NULL);
}

static int key_for_view(int key)
{
    static const int pairs[][2] = {
        {KEY_UP, VIEW_UP},           {KEY_DOWN, VIEW_DOWN},       {KEY_PPAGE, VIEW_PAGE_UP},
        {KEY_NPAGE, VIEW_PAGE_DOWN}, {KEY_HOME, VIEW_FIRST},      {KEY_END, VIEW_LAST},
        {KEY_ENTER, VIEW_OPEN},      {'\n', VIEW_OPEN},           {'\r', VIEW_OPEN},
        {KEY_RIGHT, VIEW_OPEN},      {KEY_LEFT, VIEW_BACK},       {ESCAPE, VIEW_BACK},
        {DELETE, VIEW_ERASE},        {KEY_BACKSPACE, VIEW_ERASE}, {'\b', VIEW_ERASE}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] == key)
            return pairs[i][1];
    return key;
}

static view_lines compose(struct screen *screen, struct arena *arena)
{
    getmaxyx(stdscr, screen->view.height, screen->view.width);
    pthread_mutex_lock(&screen->mutex);
    view_lines shown = view_compose(&screen->view, screen->board, clock_wall_us(clock_now_ns()), arena);
    pthread_mutex_unlock(&screen->mutex);
    return shown;
}

// What a long line spills onto the next is cleared as that one is drawn.
static void draw(struct screen *screen)
{
    AUTO_ARENA struct arena arena = {0};
    view_lines shown = compose(screen, &arena);
    list_for_each (line, &shown) {
        move((int)(line - shown.items), 0);
        clrtoeol();
        attrset(COLOR_PAIR(line->tone) | (line->tone ? A_BOLD : 0) | (line->is_highlighted ? A_REVERSE : 0));
        addstr(line->text);
    }
    refresh();
}

static void set_up(void)
{
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    const char *no_colour = getenv("NO_COLOR");
    if ((no_colour && *no_colour) || start_color() == ERR || use_default_colors() == ERR)
        return;
    init_pair(TONE_WARNING, COLOR_YELLOW, -1);
    init_pair(TONE_CRITICAL, COLOR_RED, -1);
}

static void *run(void *context)
{
    struct screen *screen = context;
    struct pollfd waits[] = {{screen->end_fd, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}};
    mask_terminal_signals(SIG_UNBLOCK);
    set_up();
    for (int wait_ms = FIRST_REFRESH_MS; !waits[0].revents; wait_ms = MIN(2 * wait_ms, REFRESH_MS)) {
        bool goes_on = !(waits[1].revents & (POLLHUP | POLLERR | POLLNVAL));
        for (int key; goes_on && (key = getch()) != ERR; draw(screen))
            goes_on = view_press(&screen->view, key_for_view(key));
        if (!goes_on) {
            kill(getpid(), SIGINT);
            break;
        }
        draw(screen);
        poll(waits, COUNT_OF(waits), wait_ms);
    }
    mask_terminal_signals(SIG_BLOCK);
    return NULL;
}

static void begin(struct screen *screen)
{
    hold_messages();
    catch_fatal_signals();
    int error = pthread_create(&screen->thread, NULL, run, screen);
    if (!(screen->has_thread = !error)) {
        log_error("cannot start a thread: %s; raise the limit on tasks", strerror(error));
        exit(EXIT_FAILURE);
    }
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    (void)out;
    struct screen *screen = (struct screen *)format;
    if (record->type == RECORD_START && !screen->has_thread)
        begin(screen);
    pthread_mutex_lock(&screen->mutex);
    board_add(screen->board, record);
    pthread_mutex_unlock(&screen->mutex);
}

static void finish(struct format *format, FILE *out)
{
    (void)out;
    struct screen *screen = (struct screen *)format;
    if (screen->has_thread) {
        eventfd_write(screen->end_fd, 1);
        pthread_join(screen->thread, NULL);
    }
    endwin();
    *saved.sequence = 0;
    release_messages();
    delscreen(screen->terminal);
    board_free(screen->board);
    close(screen->end_fd);
    free(screen);
}

struct format *screen_format_new(void)
{
    if (!isatty(STDIN_FILENO) || tcgetattr(STDOUT_FILENO, &saved.modes) != 0) {
        log_error("top needs a terminal; " INSTEAD);
        return NULL;
    }
    setlocale(LC_CTYPE, "");
    mask_terminal_signals(SIG_BLOCK);
    SCREEN *terminal = newterm(NULL, stdout, stdin);
    // Until the trace has begun, the terminal is left as it was, to show why it may not.
    if (terminal)
        endwin();
    if (!terminal || !tigetstr("cup")) {
        log_error("top cannot draw on a terminal of type \"%s\"; set TERM, or " INSTEAD,
                  getenv("TERM") ? getenv("TERM") : "");
        return NULL;
    }
    struct screen *screen = allocate_zeroed(sizeof(*screen));
    *screen = (struct screen){.format = {write_record, finish},
                              .terminal = terminal,
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .board = board_new(),
                              .end_fd = eventfd(0, EFD_CLOEXEC)};
    return &screen->format;
}
