# A service is a workload, which may be empty, a process_name and a runtime. Container ids change with every
# restart, so no rule keeps them.
# The windows need a scrape at least every 30 seconds.
groups:
  # One group, because its rules run in order and each sees the results of those before it.
  - name: gcpausesnoop
    rules:
      # Processes with the same labels are summed, so shares divide by this: how many ran, on average.
      # The gauge is there at every scrape, and so counts the scrapes.
      - record: instance_service:gcpausesnoop_processes:avg1m
        expr: |
          sum by (job, instance, workload, process_name, runtime) (
            count_over_time(gcpausesnoop_target_info{state="traced"}[1m]))
          / max by (job, instance, workload, process_name, runtime) (
            count_over_time(gcpausesnoop_pause_in_progress_seconds[1m]))

      # A pause enters the histogram whole, when it ends. The gauge's rise books it while it lasts,
      # and the gauge's fall keeps it from being booked again.
      - record: instance_service:gcpausesnoop_stopped_seconds:rate1m
        expr: |
          clamp_min(
            sum by (job, instance, workload, process_name, runtime) (rate(gcpausesnoop_pause_seconds_sum[1m]))
            + sum by (job, instance, workload, process_name, runtime) (
              delta(gcpausesnoop_pause_in_progress_seconds[1m])) / 60,
            0)

      # The gauge shows only the longest of several pauses, so the others can still overfill a window.
      - record: instance_service:gcpausesnoop_stopped:ratio_rate1m
        expr: |
          clamp_max(
            instance_service:gcpausesnoop_stopped_seconds:rate1m
            / instance_service:gcpausesnoop_processes:avg1m,
            1)

      - record: service:gcpausesnoop_stopped:ratio_rate1m
        expr: |
          sum by (workload, process_name, runtime) (
            instance_service:gcpausesnoop_stopped:ratio_rate1m
            * instance_service:gcpausesnoop_processes:avg1m)
          / sum by (workload, process_name, runtime) (instance_service:gcpausesnoop_processes:avg1m)

      - record: service:gcpausesnoop_pause_seconds:p99_5m
        expr: |
          histogram_quantile(0.99,
            sum by (workload, process_name, runtime, le) (rate(gcpausesnoop_pause_seconds_bucket[5m])))

      # These three are seconds per second, for the average process.
      - record: instance_service:gcpausesnoop_throttled_seconds_per_process:rate1m
        expr: |
          sum by (job, instance, workload, process_name, runtime) (
            rate(gcpausesnoop_pause_verdict_seconds_total{verdict="cpu_throttled"}[1m]))
          / instance_service:gcpausesnoop_processes:avg1m

      - record: instance_service:gcpausesnoop_logging_wait_seconds_per_process:rate1m
        expr: |
          sum by (job, instance, workload, process_name, runtime) (
            rate(gcpausesnoop_lock_wait_seconds_sum{logging="true"}[1m]))
          / instance_service:gcpausesnoop_processes:avg1m

      - record: instance_service:gcpausesnoop_alloc_stall_seconds_per_process:rate1m
        expr: |
          sum by (job, instance, workload, process_name, runtime) (rate(gcpausesnoop_alloc_stall_seconds_sum[1m]))
          / instance_service:gcpausesnoop_processes:avg1m

      # The counter catches a finding that opened and ended between two scrapes, as `killed` always does.
      - record: instance_service:gcpausesnoop_finding:present2m
        expr: |
          max by (job, instance, workload, process_name, runtime, finding) (
            gcpausesnoop_finding_active > 0
            or (increase(gcpausesnoop_findings_total[2m]) > bool 0) > 0)

      - alert: CriticalFinding
        expr: instance_service:gcpausesnoop_finding:present2m{finding=~"deadlock|heap_full|killed"}
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }}: {{ $labels.finding }}.
            The tracer's log says who did it, and what to do.

      # It waits for longer than the window above, so that one bad moment cannot fire it.
      - alert: LastingFinding
        expr: instance_service:gcpausesnoop_finding:present2m{finding!~"deadlock|heap_full|killed"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }}: {{ $labels.finding }}, for five minutes.
            The tracer's log says who did it, and what to do.

      - alert: PauseInProgress
        expr: |
          max by (job, instance, workload, process_name, runtime) (gcpausesnoop_pause_in_progress_seconds) > 5
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }} has been stopped for
            {{ $value | humanizeDuration }}. The tracer's log says why.

      - alert: CycleInProgress
        expr: |
          max by (job, instance, workload, process_name, runtime) (gcpausesnoop_cycle_in_progress_seconds) > 300
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }} has been in one concurrent collection for
            {{ $value | humanizeDuration }}. The tracer's log says where.

      # These four catch what is too mild for a finding but lasts, so they keep quiet beside one. They wait for
      # longer than their windows, so that one bad moment cannot fire them.
      - alert: OftenStopped
        expr: |
          avg_over_time(instance_service:gcpausesnoop_stopped:ratio_rate1m[5m]) > 0.1
          unless on (job, instance, workload, process_name, runtime)
            instance_service:gcpausesnoop_finding:present2m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }} is stopped
            {{ $value | humanizePercentage }} of the time.

      - alert: PausesThrottled
        expr: |
          avg_over_time(instance_service:gcpausesnoop_throttled_seconds_per_process:rate1m[5m]) > 0.01
          unless on (job, instance, workload, process_name, runtime)
            instance_service:gcpausesnoop_finding:present2m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }} spends {{ $value | humanizePercentage }}
            of the time in pauses that wait for CPU quota. Raise its limit, or use fewer GC threads.

      - alert: LoggingContention
        expr: |
          avg_over_time(instance_service:gcpausesnoop_logging_wait_seconds_per_process:rate1m[5m]) > 0.1
          unless on (job, instance, workload, process_name, runtime)
            instance_service:gcpausesnoop_finding:present2m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Threads of {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }} wait
            {{ $value | humanizeDuration }} a second for a logger's lock. Log less, or asynchronously.

      - alert: AllocationStalls
        expr: |
          avg_over_time(instance_service:gcpausesnoop_alloc_stall_seconds_per_process:rate1m[5m]) > 0.01
          unless on (job, instance, workload, process_name, runtime)
            instance_service:gcpausesnoop_finding:present2m
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Threads of {{ or $labels.workload $labels.process_name }} on {{ $labels.instance }} wait
            {{ $value | humanizeDuration }} a second for memory. Give it more heap, or more GC threads.

      # Most of these series begin with their first loss, which increase() cannot see.
      - alert: TracerLosesEvents
        expr: |
          sum by (job, instance, what) (
            increase(gcpausesnoop_lost_events_total{what!="lock_waits"}[10m]) > 0
            or (gcpausesnoop_lost_events_total{what!="lock_waits"} > 0
                unless gcpausesnoop_lost_events_total offset 10m
                and on (job, instance) up offset 10m == 1))
        labels: {severity: warning}
        annotations:
          summary: 'The tracer on {{ $labels.instance }} has lost events: {{ $labels.what }}.'

      # Any burst of contention can cost some of these, so only a lasting loss counts.
      - alert: TracerLosesLockEvents
        expr: sum by (job, instance, what) (increase(gcpausesnoop_lost_events_total{what="lock_waits"}[5m])) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The tracer on {{ $labels.instance }} keeps losing lock waits.

      - alert: TracerHasTooManySeries
        expr: sum by (job, instance) (increase(gcpausesnoop_series_overflow_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The tracer on {{ $labels.instance }} has more services than it keeps series for.

      # This is how a missing capability looks: the tracer is up, and every other alert is silent.
      - alert: TracerSkipsEverything
        expr: |
          count by (job, instance) (gcpausesnoop_target_info{state="skipped"})
          unless count by (job, instance) (gcpausesnoop_target_info{state="traced"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The tracer on {{ $labels.instance }} skips every process that it finds. Its log says why.

      - alert: TracerDown
        expr: up{job="gcpausesnoop"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The tracer on {{ $labels.instance }} does not answer.
