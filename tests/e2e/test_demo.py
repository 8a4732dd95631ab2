"""The demo shows real pauses, and why they were slow."""
import pwd

from harness import disturb, paths


def test_demo_under_sudo(stage, host):
    user = pwd.getpwnam("nobody")
    env = {"SUDO_UID": str(user.pw_uid), "SUDO_GID": str(user.pw_gid), "GCPAUSESNOOP": str(paths.TRACER)}
    script = paths.ROOT / "tools" / "demo" / "run.sh"
    demo = stage.process([*disturb.FAVOURED, script], env=env, inside=host)
    demo.finish()

    live, _, summary = demo.stdout.text.partition("Summary of")
    for what in ("G1 Evacuation Pause", "ThreadDump", "System.gc()"):
        assert what in live
    for culprit in ("report-builder", "Report.checksum", "gc.log", "LogFileOutput::write"):
        assert culprit in live
    for what in ("OrderService", "SLOW TO SAFEPOINT", "BLOCKED I/O", "LOGGING CONTENTION", "Next: "):
        assert what in summary
