// What a JVM is called, and which release it is.
#pragma once

#include "util/arena.h"

// The main class, jar or module. `command` is the JVM's sun.java.command, and `arguments` the process's, each
// ended by a NUL. NULL if there is no command, as in a JVM embedded in another program.
const char *hotspot_name(const char *command, const char *arguments, size_t arguments_size,
                         struct arena *arena);

// "17.0.9+9" from "OpenJDK 64-Bit Server VM (...) for linux-amd64 JRE (17.0.9+9), built on ...", or NULL.
const char *hotspot_version(const char *vm_info, struct arena *arena);
