// Built with the puppet, it makes that a cgo program, which the system's linker links.
package main

// static int one(void) { return 1; }
import "C"

var one = C.one()
