// Naming a process from its cgroup and from the files of container runtimes.
#include "unit.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/root.h"
#include "process/workload.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"
#define POD_SLICE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1a_2b.slice"
#define DOCKER_CONFIG "/var/lib/docker/containers/" ID "/config.v2.json"
#define POD_LABELS                                                                                           \
    "{'io.kubernetes.container.name':'app','io.kubernetes.pod.name':'cart-0',"                               \
    "'io.kubernetes.pod.namespace':'shop'}"

#define assert_text(text, expected) assert_string_equal((text) ? (text) : "(none)", expected)

struct tree {
    char path[32];
    int fd;
};

static struct tree tree_new(void)
{
    struct tree tree = {.path = "/tmp/unit-XXXXXX"};
    assert_non_null(mkdtemp(tree.path));
    tree.fd = open(tree.path, O_PATH | O_CLOEXEC);
    return tree;
}

// Single quotes stand for double ones.
static void tree_write(const struct tree *tree, const char *path, const char *text)
{
    AUTO_FREE char *copy = must(strdup(path + 1));
    for (char *slash = copy; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdirat(tree->fd, copy, 0700);
    }
    FILE *file = must(fdopen(openat(tree->fd, copy, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), "w"));
    for (; *text; text++)
        fputc(*text == '\'' ? '"' : *text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void tree_remove(const struct tree *tree)
{
    close(tree->fd);
    assert_int_equal(nftw(tree->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

// "NAMESPACE POD CONTAINER", or NULL.
static const char *names_in(const struct tree *tree, struct arena *arena)
{
    struct container_names names;
    if (!container_find_names(tree->fd, ID, &names, arena))
        return NULL;
    return arena_printf(arena, "%s %s %s", names.pod_namespace ? names.pod_namespace : "-",
                        names.pod ? names.pod : "-", names.container);
}

TEST(units_and_containers_are_found_with_either_cgroup_driver)
{
    static const char *const cases[][3] = {
        {"0::/kubepods/burstable/pod1a-2b/" ID, "(none)", ID},
        {"0::" POD_SLICE "/cri-containerd-" ID ".scope", "(none)", ID},
        {"0::/kubepods/pod1a-2b/crio-" ID, "(none)", ID},
        {"0::" POD_SLICE "/crio-" ID ".scope/container", "(none)", ID},
        {"0::/docker/" ID, "(none)", ID},
        {"0::/../docker-" ID ".scope", "(none)", ID},
        {"0::/libpod_parent/libpod-" ID, "(none)", ID},
        {"0::/system.slice/web.service/libpod-payload-" ID, "web.service", ID},
        {"0::/system.slice/system-pay.slice/pay@eu.service", "pay@eu.service", "(none)"},
        {"0::/system.slice/_cpu.service", "cpu.service", "(none)"},
        {"2:cpu,cpuacct:/system.slice\n1:name=systemd:/system.slice/a.service", "a.service", "(none)"},
        // What is named from inside a unit or a container does not count.
        {"0::/system.slice/a.service/b.service", "a.service", "(none)"},
        {"0::/docker/" ID "/system.slice/b.service/" OTHER_ID, "(none)", ID},
        {"0::/user.slice/user@1000.service/app.slice/docker-" ID ".scope", "user@1000.service", "(none)"},
    };
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_identity cgroup = cgroup_parse(cases[i][0], &arena);
        assert_text(cgroup.unit, cases[i][1]);
        assert_string_equal(cgroup.containers.count ? cgroup.containers.items[0] : "(none)", cases[i][2]);
    }
}

TEST(only_a_system_service_is_a_workload)
{
    static const char *const cases[][2] = {
        {"0::/system.slice/unit-test-orders.service", "unit-test-orders.service"},
        {"0::/user.slice/user-1000.slice/session-3.scope", "(none)"},
        {"0::/user.slice/user-1000.slice/user@1000.service/app.slice/orders.service", "(none)"},
        {"0::/system.slice/containerd.service/kubepods-pod1a.slice:cri-containerd:" ID, "(none)"},
        {"0::/", "(none)"},
    };
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cgroup_identity cgroup = cgroup_parse(cases[i][0], &arena);
        const char *name = workload_identify(&cgroup, &arena).name;
        assert_text(name, cases[i][1]);
    }
}

TEST(a_pod_loses_what_its_controller_added)
{
    static const char *const cases[][2] = {
        {"checkout-7d9f8b6c5d-x2k4p", "checkout"},
        {"checkout-v2-5c689d88b-qwrtz", "checkout-v2"},
        {"log-agent-x2k4p", "log-agent"},
        {"kafka-12", "kafka"},
        {"backup-29971020-b7nzq", "backup"},
        {"etcd-node-1", "etcd"},
        {"payments-reconciliation-and-settlement-worker-europe-7d9f8x2k4p",
         "payments-reconciliation-and-settlement-worker-europe"},
        {"order-cache", "order-cache"},
        {"x2k4p", "x2k4p"},
        {"-0", "-0"},
        {"", ""},
    };
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(workload_of_pod(cases[i][0], "node-1", &arena), cases[i][1]);
}

TEST(each_runtime_names_its_containers)
{
    static const char *const cases[][3] = {
        {"/var/log/containers/cart-0_shop_side-car-" ID ".log", "", "shop cart-0 side-car"},
        {"/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
         "{'process':{'rlimits':[{'hard':18446744073709551615}]},'annotations':{"
         "'io.kubernetes.cri.container-name':'app','io.kubernetes.cri.sandbox-name':'cart-0',"
         "'io.kubernetes.cri.sandbox-namespace':'shop'}}",
         "shop cart-0 app"},
        {"/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
         "{'annotations':" POD_LABELS "}", "shop cart-0 app"},
        {DOCKER_CONFIG, "{'Name':'/k8s_app_cart-0','Config':{'Labels':" POD_LABELS "}}", "shop cart-0 app"},
        {DOCKER_CONFIG, "{'Name':'/web','Config':{'Labels':" POD_LABELS "}}", "- - web"},
        {"/var/lib/containers/storage/overlay-containers/containers.json",
         "[{'id':'" OTHER_ID "','names':['db']},{'id':'" ID "','names':['web']}]", "- - web"},
        {"/var/lib/containers/storage/overlay-containers/volatile-containers.json",
         "[{'id':'" ID "','names':['web']}]", "- - web"},
        {"/var/log/containers/cart-0_shop_app-" OTHER_ID ".log", "", "(none)"},
        {"/var/log/containers/cart-0-" ID ".log", "", "(none)"},
        {DOCKER_CONFIG, "{'Name':'/we", "(none)"},
        {DOCKER_CONFIG, "{'Name':7}", "(none)"},
        {DOCKER_CONFIG, "{'Name':'/\\u001b[2J'}", "(none)"},
    };
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tree tree = tree_new();
        tree_write(&tree, cases[i][0], cases[i][1]);
        const char *names = names_in(&tree, &arena);
        tree_remove(&tree);
        assert_text(names, cases[i][2]);
    }
}

TEST(docker_may_keep_its_data_elsewhere)
{
    AUTO_ARENA struct arena arena = {0};
    struct tree tree = tree_new();
    tree_write(&tree, "/etc/docker/daemon.json", "{'data-root':'/data'}");
    tree_write(&tree, "/data/containers/" ID "/config.v2.json", "{'Name':'/web'}");
    const char *names = names_in(&tree, &arena);
    tree_remove(&tree);
    assert_text(names, "- - web");
}

TEST(a_log_link_may_have_been_cut)
{
    AUTO_ARENA struct arena arena = {0};
    struct container_names names;
    const char *cut = arena_printf(&arena, "%0211d_shop_app-%.30s.log", 1, ID);
    assert_int_equal(strlen(cut), NAME_MAX);
    assert_true(container_parse_log_link(cut, ID, &names, &arena));
    assert_false(container_parse_log_link(cut + 1, ID, &names, &arena));
}

static bool opens(const struct tree *tree, const char *path)
{
    AUTO_CLOSE int fd = root_open_file(tree->fd, path);
    return fd >= 0;
}

TEST(no_path_leads_out_of_a_root)
{
    AUTO_ARENA struct arena arena = {0};
    struct tree tree = tree_new(), outside = tree_new();
    tree_write(&tree, "/lib/debug/file", "");
    tree_write(&outside, "/file", "");
    const char *links[][2] = {{"/lib/debug", "lib/absolute"},
                              {"../../../lib/debug", "lib/relative"},
                              {outside.path, "out"},
                              {"loop", "loop"}};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        assert_int_equal(symlinkat(links[i][0], tree.fd, links[i][1]), 0);
    assert_int_equal(mkfifoat(tree.fd, "fifo", 0600), 0);

    assert_true(opens(&tree, "/lib/absolute/file"));
    assert_true(opens(&tree, "lib/relative/.././debug//file"));
    assert_false(opens(&tree, "/out/file"));
    assert_false(opens(&tree, arena_printf(&arena, "../..%s/file", outside.path)));
    assert_false(opens(&tree, "/fifo"));
    assert_false(opens(&tree, "/lib"));
    assert_int_equal(root_open_path(tree.fd, "/loop"), -1);
    assert_int_equal(errno, ELOOP);
    tree_remove(&tree);
    tree_remove(&outside);
}
