// Prometheus's text format.
#pragma once

#include "model/metrics.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void prometheus_write(FILE *out, const struct metrics_snapshot *snapshot);
