#!/bin/sh
# Compiles a small Java service and traces it for a few seconds.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
tracer=${GCPAUSESNOOP:-$here/../../build/gcpausesnoop}

# The distribution's JDK, if there is one: the java on the PATH may come without a compiler.
for jdk in /usr/lib/jvm/default-java /usr/lib/jvm/java-17-openjdk-*; do
    if [ -x "$jdk/bin/javac" ]; then
        PATH=$jdk/bin:$PATH
    fi
done

# Under sudo the JVM runs as the user who called it, who must be able to read the classes and write the log.
umask 022
scratch=$(mktemp -d /tmp/demo.XXX)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
chmod 755 "$scratch"
javac -d "$scratch" "$here"/*.java
log=$scratch/gc.log
mkfifo -m 600 "$log"
exec 3<>"$log" # A pipe cannot be written unless it is open for reading.
[ -z "${SUDO_UID:-}" ] || chown "$SUDO_UID" "$log"

set -- java -Xms256m -Xmx256m -Xmn48m -XX:+UseG1GC -XX:-UseCountedLoopSafepoints \
    "-Xlog:gc:file=$log::filecount=0" -cp "$scratch" OrderService "$log"
echo "\$ gcpausesnoop --min 1ms -- $*"
"$tracer" --min 1ms -- "$@"
