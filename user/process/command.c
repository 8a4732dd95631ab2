// The COMMAND that we run and trace.
#include "process/command.h"

#include <errno.h>
#include <grp.h>
#include <nss.h>
#include <pwd.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/log.h"

#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNAL_BASE 128

static bool parse_id(const char *text, id_t *id)
{
    char *end = NULL;
    unsigned long value = text ? strtoul(text, &end, 10) : 0;
    *id = (id_t)value;
    errno = EINVAL;
    return end != text && !*end && value < (id_t)-1;
}

static bool become_sudo_user(void)
{
    id_t uid, gid;
    if (!getenv("SUDO_UID"))
        return true;
    if (!parse_id(getenv("SUDO_UID"), &uid) || !parse_id(getenv("SUDO_GID"), &gid))
        return false;
    // A static binary must not load the host's name-service modules, which belong to another glibc.
    if (!getauxval(AT_BASE)) {
        __nss_configure_lookup("passwd", "files");
        __nss_configure_lookup("group", "files");
        __nss_configure_lookup("initgroups", "files");
    }
    const struct passwd *user = getpwuid(uid);
    if (user) {
        setenv("HOME", user->pw_dir, true);
        setenv("USER", user->pw_name, true);
        setenv("LOGNAME", user->pw_name, true);
    }
    return (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) == 0 && setgid(gid) == 0 &&
           setuid(uid) == 0;
}

static _Noreturn void run(char *const arguments[], bool stdout_to_stderr,
                          const struct inheritance *inheritance)
{
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
    setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    if (stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    if (!become_sudo_user()) {
        log_error("cannot become the user in SUDO_UID and SUDO_GID: %s", strerror(errno));
        _exit(STATUS_CANNOT_RUN);
    }
    execvp(arguments[0], arguments);
    int error = errno;
    log_error("cannot run %s: %s", arguments[0], strerror(error));
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool command_start(struct command *command, char *const arguments[], bool stdout_to_stderr,
                   const struct inheritance *inheritance)
{
    // Orphans come to us, so that a child that daemonises still counts as a descendant.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t pid = fork();
    if (pid < 0)
        return log_error("cannot start %s: %s", arguments[0], strerror(errno));
    if (pid == 0)
        run(arguments, stdout_to_stderr, inheritance);
    command->pid = pid;
    return true;
}

void command_signal(const struct command *command, int signal_number)
{
    if (command->pid > 0)
        kill(command->pid, signal_number);
}

bool command_reap(struct command *command)
{
    bool ended = false;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid != command->pid)
            continue;
        command->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
        command->pid = 0;
        ended = true;
    }
    return ended;
}
