// Opens paths below another process's root, out of which no link and no ".." leads.
#pragma once

// An O_PATH descriptor, or -1 with errno set.
int root_open_path(int root_fd, const char *path);

// Opens a regular file for reading. -1 on failure.
int root_open_file(int root_fd, const char *path);

// Takes over an O_PATH descriptor, and opens it for reading if it is a regular file. -1 on failure.
int reopen_regular_file(int path_fd);
