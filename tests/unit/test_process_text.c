// What is read from /proc, from a JVM's own strings and from the command line.
#include "unit.h"

#include "cli/options.h"
#include "process/maps.h"
#include "runtimes/hotspot/identity.h"

#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(only_mappings_of_files_are_taken)
{
    struct mapping mapping;
    char code[] = "7f00-7f80 r-xp 00249000 fe:00 12   /opt/my jdk/libjvm.so (deleted)\n";
    assert_true(maps_parse_line(code, &mapping));
    assert_int_equal(mapping.end, 0x7f80);
    assert_int_equal(mapping.file_offset, 0x249000);
    assert_string_equal(mapping.path, "/opt/my jdk/libjvm.so");
    assert_true(mapping.is_code);
    assert_true(maps_parse_line((char[]){"7f00-7f80 r--p 00000000 fe:00 12 /libjvm.so\n"}, &mapping));
    assert_false(mapping.is_code);
    assert_int_equal(mapping.inode, 12);
    assert_false(maps_parse_line((char[]){"7f00-7f80 rwxp 00000000 00:00 0\n"}, &mapping));
    assert_false(maps_parse_line((char[]){"7f00-"}, &mapping));
}

TEST(container_ids_are_found_for_each_engine)
{
    static const char *const files[] = {
        "0::/system.slice/docker-" ID ".scope\n",
        "0::/kubepods.slice/kubepods-pod1a2b.slice/cri-containerd-" ID ".scope\n",
        "0::/machine.slice/libpod-" ID ".scope/container\n",
        "3:memory:/other\n2:cpu,cpuacct:/docker/" ID "\n0::/\n",
    };
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_string_equal(cgroup_parse(files[i], &arena).container_id, ID);
    struct cgroup_identity service = cgroup_parse("1:cpu:/\n0::/system.slice/" ID "0.service\n", &arena);
    assert_null(service.container_id);
    assert_string_equal(service.path, "/system.slice/" ID "0.service");
}

#define NAME(command, arguments) hotspot_name(command, arguments, sizeof(arguments), &arena)

TEST(a_jvm_is_named_by_what_it_runs)
{
    AUTO_ARENA struct arena arena = {0};
    assert_string_equal(NAME("a.b.Main x.jar", "java\0-cp\0lib.jar\0a.b.Main\0x.jar"), "a.b.Main");
    assert_string_equal(NAME("/opt/my app/app.jar 1", "java\0-jar\0/opt/my app/app.jar\0001"), "app.jar");
    assert_string_equal(NAME("./bin/tool", "java\0-jar\0./bin/tool"), "tool");
    assert_string_equal(NAME("my.mod/pkg.Main", "java\0--module=my.mod/pkg.Main"), "my.mod");
    assert_string_equal(NAME("pkg.Main 1", "java\0@arguments"), "pkg.Main");
    assert_null(NAME(NULL, "postgres"));
}

TEST(the_release_is_the_last_in_parentheses)
{
    AUTO_ARENA struct arena arena = {0};
    assert_string_equal(
        hotspot_version("VM (25.472-b08) for linux JRE (Zulu 8.90) (1.8.0_472-b08), built on", &arena),
        "1.8.0_472-b08");
    assert_null(hotspot_version("), built on", &arena));
}

TEST(times_need_a_number_and_a_unit)
{
    int64_t ns;
    assert_null(options_parse_time("1.5s", 0, &ns));
    assert_int_equal(ns, 1500000000);
    assert_null(options_parse_time("2", NS_PER_S, &ns));
    assert_int_equal(ns, 2000000000);
    static const char *const wrong[] = {"",     "5",      "-1s", "1e3s", "0x1s",
                                        "nans", "1.2.3s", "1 s", "1d",   "99999999999h"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_non_null(options_parse_time(wrong[i], 0, &ns));
}
