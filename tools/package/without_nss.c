// For the static binary alone, in place of the lookups for which glibc would load the host's name-service
// modules. Those belong to another glibc, so users and groups come from their files.
#include <grp.h>
#include <limits.h>
#include <netdb.h>
#include <pwd.h>

#include "util/base.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones

struct passwd *getpwuid(uid_t uid)
{
    AUTO_FCLOSE FILE *file = fopen("/etc/passwd", "re");
    for (struct passwd *user; file && (user = fgetpwent(file));)
        if (user->pw_uid == uid)
            return user;
    return NULL;
}

static bool has_member(const struct group *group, const char *user)
{
    for (char *const *member = group->gr_mem; *member; member++)
        if (text_equals(*member, user))
            return true;
    return false;
}

int initgroups(const char *user, gid_t primary)
{
    AUTO_FCLOSE FILE *file = fopen("/etc/group", "re");
    AUTO_FREE gid_t *groups = allocate_zeroed(NGROUPS_MAX * sizeof(*groups));
    size_t count = 0;
    groups[count++] = primary;
    for (const struct group *group; file && count < NGROUPS_MAX && (group = fgetgrent(file));)
        if (group->gr_gid != primary && has_member(group, user))
            groups[count++] = group->gr_gid;
    return setgroups(count, groups);
}

// libevent refers to the rest, to resolve names. --listen takes only numbers, so there are none to find.

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found)
{
    (void)host, (void)service, (void)hints, (void)found;
    return EAI_NONAME;
}

// glibc keeps this in one object with its getaddrinfo.
void freeaddrinfo(struct addrinfo *found)
{
    (void)found;
}

struct servent *getservbyname(const char *name, const char *protocol)
{
    (void)name, (void)protocol;
    return NULL;
}

struct protoent *getprotobynumber(int number)
{
    (void)number;
    return NULL;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
