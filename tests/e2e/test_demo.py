"""The demo shows real pauses."""
import pwd

from harness import paths


def test_demo_under_sudo(stage, host):
    user = pwd.getpwnam("nobody")
    env = {"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid), "GCPAUSESNOOP": str(paths.TRACER)}
    demo = stage.process([paths.ROOT / "tools" / "demo" / "run.sh"], env=env, inside=host)
    demo.finish()

    live, _, summary = demo.stdout.text.partition("Summary of")
    for what in ("G1 Evacuation Pause", "ThreadDump", "System.gc()"):
        assert what in live
    assert "OrderService" in summary
