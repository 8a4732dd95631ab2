"""What the end-to-end tests and the benchmarks share. Nothing here depends on pytest."""
