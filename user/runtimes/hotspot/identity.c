// What a JVM is called, and which release it is.
#include "runtimes/hotspot/identity.h"

#define MAX_NAME_BYTES 256

// The launcher joins the main class and its arguments with spaces, and a jar's path may have some too.
static size_t first_word_length(const char *command, const char *arguments, size_t arguments_size)
{
    for (const char *argument = arguments; argument < arguments + arguments_size;
         argument += strlen(argument) + 1) {
        size_t length = strlen(argument);
        if (length && text_starts_with(command, argument) && (command[length] == ' ' || !command[length]))
            return length;
    }
    return strcspn(command, " ");
}

static bool follows_jar_option(const char *word, const char *arguments, size_t arguments_size)
{
    const char *previous = "";
    for (const char *argument = arguments; argument < arguments + arguments_size;
         argument += strlen(argument) + 1) {
        if (text_equals(previous, "-jar") && text_equals(argument, word))
            return true;
        previous = argument;
    }
    return false;
}

const char *hotspot_name(const char *command, const char *arguments, size_t arguments_size,
                         struct arena *arena)
{
    if (!command)
        return NULL;
    // `java Main.java` runs the compiler's launcher, with the file as its first argument.
    if (text_starts_with(command, "jdk.compiler/com.sun.tools.javac.launcher.") && strchr(command, ' '))
        command = strchr(command, ' ') + 1;
    AUTO_FREE char *word = must(strndup(command, first_word_length(command, arguments, arguments_size)));
    char *name = word;
    if (text_ends_with(word, ".jar") || text_ends_with(word, ".war") || text_ends_with(word, ".java") ||
        follows_jar_option(word, arguments, arguments_size))
        name = basename(word);
    else if (strchr(word, '.') && strchr(word, '/') > word)
        *strchr(word, '/') = '\0'; // module/package.Class
    return *name ? arena_printf(arena, "%.*s", MAX_NAME_BYTES, name) : NULL;
}

const char *hotspot_version(const char *vm_info, struct arena *arena)
{
    const char *end = vm_info ? strstr(vm_info, "), built ") : NULL;
    const char *start = end ? memrchr(vm_info, '(', end - vm_info) : NULL;
    return start ? arena_printf(arena, "%.*s", (int)(end - start - 1), start + 1) : NULL;
}
