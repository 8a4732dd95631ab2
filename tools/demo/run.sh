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

# Under sudo the JVM runs as the user who called it, and that user must be able to read the classes.
umask 022
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT
trap 'exit 130' INT TERM
chmod 755 "$classes"
javac -d "$classes" "$here/OrderService.java"

set -- java -Xms256m -Xmx256m -Xmn48m -XX:+UseG1GC -cp "$classes" OrderService
echo "\$ gcpausesnoop -- $*"
"$tracer" -- "$@"
