// A small HTTP server on a thread of its own, which no client can hold up or make large.
#pragma once

#include <sys/socket.h>

#include "util/base.h"

struct http_route {
    const char *path;
    const char *content_type;
    int (*answer)(void *context, FILE *body); // returns the status; called on the server's thread
};

// "[ADDR:]PORT". The family of a zeroed address is AF_UNSPEC.
bool http_parse_address(const char *text, struct sockaddr_storage *address);

// Serves until we exit. The routes end with one that has no path. Reports its own failure.
bool http_serve(const struct sockaddr_storage *address, const struct http_route *routes, void *context);
