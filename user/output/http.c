// A small HTTP server, on libevent's.
#include "output/http.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <utlist.h>

#include "util/arena.h"
#include "util/log.h"
#include "util/thread.h"

// Past either, the client that has been quiet for longest is cut off.
#define MAX_CLIENTS 64
#define MAX_UNSENT_BYTES (64 << 20)
#define MAX_HEADER_BYTES 16384
// Longer than the usual scrape intervals, so that Prometheus keeps its connection.
#define ACCEPT_RETRY_US 100000
#define IDLE_TIMEOUT_S 150

struct client {
    struct server *server;
    struct bufferevent *stream;
    struct evhttp_connection *connection;
    size_t answer_bytes; // of the latest, all held until the last of it is sent
    struct client *next, *prev;
};

struct server {
    struct event_base *loop;
    const struct http_route *routes;
    void *context;
    struct client *clients; // by their latest request
};

static in_port_t *port_of(struct sockaddr_storage *address)
{
    return address->ss_family == AF_INET6 ? &((struct sockaddr_in6 *)address)->sin6_port
                                          : &((struct sockaddr_in *)address)->sin_port;
}

bool http_parse_address(const char *text, struct sockaddr_storage *address)
{
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    long port = strtol(digits, NULL, 10);
    AUTO_FREE char *host = must(strndup(text, colon ? colon - text : 0));
    int size = sizeof(*address);
    if (!*digits || digits[strspn(digits, "0123456789")] || port > UINT16_MAX ||
        (strchr(host, ':') && *host != '[') ||
        evutil_parse_sockaddr_port(*host && !text_equals(host, "localhost") ? host : "127.0.0.1",
                                   (struct sockaddr *)address, &size) != 0)
        return false;
    *port_of(address) = htons((in_port_t)port);
    return true;
}

static const char *describe(struct sockaddr_storage address, struct arena *arena)
{
    char host[INET6_ADDRSTRLEN];
    bool is_v6 = address.ss_family == AF_INET6;
    inet_ntop(address.ss_family,
              is_v6 ? (void *)&((struct sockaddr_in6 *)&address)->sin6_addr
                    : (void *)&((struct sockaddr_in *)&address)->sin_addr,
              host, sizeof(host));
    return arena_printf(arena, is_v6 ? "[%s]:%d" : "%s:%d", host, ntohs(*port_of(&address)));
}

static size_t unsent_bytes(const struct client *client)
{
    return evbuffer_get_length(bufferevent_get_output(client->stream)) ? client->answer_bytes : 0;
}

static void on_closed(struct evhttp_connection *connection, void *context)
{
    struct client *client = context;
    evhttp_connection_set_closecb(connection, NULL, NULL);
    DL_DELETE(client->server->clients, client);
    free(client);
}

static void make_room(struct server *server)
{
    size_t count = 0, bytes = 0;
    struct client *client, *following;
    DL_FOREACH (server->clients, client) {
        count++;
        bytes += unsent_bytes(client);
    }
    DL_FOREACH_SAFE (server->clients, client, following) {
        if (!following || (count <= MAX_CLIENTS && (bytes <= MAX_UNSENT_BYTES || !unsent_bytes(client))))
            continue;
        count--;
        bytes -= unsent_bytes(client);
        evhttp_connection_free(client->connection);
    }
}

// libevent tells us of a connection only once it has sent a request, but by now it has made the connection
// the argument of the stream's callbacks.
static void on_connected(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct client *client = context;
    bufferevent_getcb(client->stream, NULL, NULL, NULL, (void **)&client->connection);
    bufferevent_decref(client->stream);
    if (!client->connection) {
        free(client);
        return;
    }
    evhttp_connection_set_closecb(client->connection, on_closed, client);
    DL_APPEND(client->server->clients, client);
    make_room(client->server);
}

static struct bufferevent *on_accepted(struct event_base *loop, void *context)
{
    struct client *client = allocate_zeroed(sizeof(*client));
    *client = (struct client){.server = context, .stream = must(bufferevent_socket_new(loop, -1, 0))};
    bufferevent_set_max_single_write(client->stream, MAX_UNSENT_BYTES);
    // Or a client that sends without reading would have it all buffered.
    bufferevent_setwatermark(client->stream, EV_READ, 0, (size_t)2 * MAX_HEADER_BYTES);
    bufferevent_incref(client->stream);
    event_base_once(loop, -1, EV_TIMEOUT, on_connected, client, NULL);
    return client->stream;
}

static void note_answer(struct server *server, const struct evhttp_connection *connection, size_t bytes)
{
    struct client *client;
    DL_SEARCH_SCALAR(server->clients, client, connection, connection);
    if (!client)
        return;
    client->answer_bytes = bytes;
    DL_DELETE(server->clients, client);
    DL_APPEND(server->clients, client);
    make_room(server);
}

static void free_body(const void *body, size_t size, void *context)
{
    (void)size, (void)context;
    free((void *)body);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct server *server = context;
    const struct http_route *route = server->routes;
    while (route->path &&
           !text_equals(route->path, evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request))))
        route++;
    char *body = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&body, &size));
    int status = route->path ? route->answer(server->context, out) : HTTP_NOTFOUND;
    for (const struct http_route *other = server->routes; !route->path && other->path; other++)
        fprintf(out, "try %s\n", other->path);
    fclose(out);
    note_answer(server, evhttp_request_get_connection(request), size);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      route->content_type ? route->content_type : "text/plain; charset=utf-8");
    bool wants_body = evhttp_request_get_command(request) != EVHTTP_REQ_HEAD;
    if (!wants_body ||
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), body, size, free_body, NULL) != 0)
        free(body);
    evhttp_send_reply(request, status, NULL, NULL);
}

static void *run(void *argument)
{
    event_base_dispatch(((struct server *)argument)->loop);
    return NULL;
}

static void resume_accepting(evutil_socket_t fd, short what, void *listener)
{
    (void)fd, (void)what;
    evconnlistener_enable(listener);
}

// With no descriptor to spare, the connection stays ready, and trying again at once would spin.
static void on_accept_failed(struct evconnlistener *listener, void *context)
{
    (void)context;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){.tv_usec = ACCEPT_RETRY_US});
}

bool http_serve(const struct sockaddr_storage *address, const struct http_route *routes, void *context)
{
    AUTO_ARENA struct arena arena = {0};
    static struct server server;
    server = (struct server){.loop = must(event_base_new()), .routes = routes, .context = context};
    struct evconnlistener *listener = evconnlistener_new_bind(
        server.loop, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE, SOMAXCONN,
        (const struct sockaddr *)address, sizeof(*address));
    if (!listener)
        return log_error("cannot listen on %s: %s; give --listen another address or port",
                         describe(*address, &arena), strerror(errno));
    struct evhttp *http = must(evhttp_new(server.loop));
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, IDLE_TIMEOUT_S);
    evhttp_set_bevcb(http, on_accepted, &server);
    evhttp_set_gencb(http, on_request, &server);
    must(evhttp_bind_listener(http, listener));
    evconnlistener_set_error_cb(listener, on_accept_failed);
    struct sockaddr_storage bound = {0};
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&bound, &(socklen_t){sizeof(bound)});
    if (!thread_start(run, &server))
        return log_error("cannot start a thread: %s; raise the limit on tasks", strerror(errno));
    log_notice("serving metrics on http://%s%s", describe(bound, &arena), routes->path);
    return true;
}
