# promtool test rules rules.test.yml
# Beside each series that fires an alert there is one that comes close and must not.
rule_files: [rules.yml]
evaluation_interval: 30s

tests:
  - name: shares are per process, however the replicas are spread
    interval: 30s
    input_series:
      # Three summed processes on host a, each stopped half the time.
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="shop", pid="1", state="traced"}', values: 1x10}
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="shop", pid="2", state="traced"}', values: 1x10}
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="shop", pid="3", state="traced"}', values: 1x10}
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="shop", pid="4", state="skipped"}', values: 1x10}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="shop"}', values: 0x10}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", process_name="shop", kind="young"}', values: 0+15x10}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", process_name="shop", kind="full"}', values: 0+30x10}
      # One on host b that never stops, and the series of a container that has gone.
      - series: 'gcpausesnoop_target_info{instance="b", process_name="shop", container_id="new", state="traced"}'
        values: 1x10
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="b", process_name="shop", container_id="new"}', values: 0x10}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="b", process_name="shop", container_id="old"}', values: 0x10}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="b", process_name="shop", container_id="new"}', values: 0x10}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="b", process_name="shop", container_id="old"}', values: 90x10}
    promql_expr_test:
      - expr: instance_service:gcpausesnoop_stopped:ratio_rate1m + 0
        eval_time: 5m
        exp_samples:
          - {labels: '{instance="a", process_name="shop"}', value: 0.5}
          - {labels: '{instance="b", process_name="shop"}', value: 0}
      - expr: service:gcpausesnoop_stopped:ratio_rate1m + 0
        eval_time: 5m
        exp_samples: [{labels: '{process_name="shop"}', value: 0.375}]

  - name: two workloads that run the same program are two services
    interval: 30s
    input_series:
      - {series: 'gcpausesnoop_target_info{instance="a", workload="orders.service", process_name="Bootstrap", state="traced"}', values: 1x10}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", workload="orders.service", process_name="Bootstrap"}', values: 6x10}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", workload="orders.service", process_name="Bootstrap"}', values: 0+15x10}
      - {series: 'gcpausesnoop_target_info{instance="a", workload="mail.service", process_name="Bootstrap", state="traced"}', values: 1x10}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", workload="mail.service", process_name="Bootstrap"}', values: 0x10}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", workload="mail.service", process_name="Bootstrap"}', values: 0x10}
    promql_expr_test:
      - expr: service:gcpausesnoop_stopped:ratio_rate1m + 0
        eval_time: 5m
        exp_samples:
          - {labels: '{workload="orders.service", process_name="Bootstrap"}', value: 0.5}
          - {labels: '{workload="mail.service", process_name="Bootstrap"}', value: 0}
    alert_rule_test:
      - alertname: PauseInProgress
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, workload: orders.service, process_name: Bootstrap}
            exp_annotations: {summary: orders.service on a has been stopped for 6s. The tracer's log says why.}

  - name: a restart is not a second replica
    interval: 30s
    input_series:
      - {series: 'gcpausesnoop_target_info{process_name="shop", pid="1", state="traced"}', values: 1x3 stale}
      - {series: 'gcpausesnoop_target_info{process_name="shop", pid="2", state="traced"}', values: _x4 1x3}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{process_name="shop"}', values: 0x7}
      - {series: 'gcpausesnoop_pause_seconds_sum{process_name="shop"}', values: 0+15x7}
    promql_expr_test:
      - expr: service:gcpausesnoop_stopped:ratio_rate1m + 0
        eval_time: 2m
        exp_samples: [{labels: '{process_name="shop"}', value: 0.5}]

  - name: a stall from 1m to 4m counts while it lasts, and once
    interval: 30s
    input_series:
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="shop", state="traced"}', values: 1x12}
      - series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="shop", container_id="1"}'
        values: 0 0 0+30x6 0x3
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", process_name="shop", container_id="1"}', values: 0x8 180x3}
      # Scrapes keep landing in pauses that are each short enough.
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="mail", container_id="2"}', values: 4x12}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="mail", container_id="3"}', values: 4x12}
    promql_expr_test:
      - expr: service:gcpausesnoop_stopped:ratio_rate1m + 0
        eval_time: 3m
        exp_samples: [{labels: '{process_name="shop"}', value: 1}]
      - expr: service:gcpausesnoop_stopped:ratio_rate1m < bool 0.001
        eval_time: 5m
        exp_samples: [{labels: '{process_name="shop"}', value: 1}]
    alert_rule_test:
      - {alertname: PauseInProgress, eval_time: 1m}
      - alertname: PauseInProgress
        eval_time: 1m30s
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, process_name: shop}
            exp_annotations: {summary: shop on a has been stopped for 30s. The tracer's log says why.}
      - {alertname: PauseInProgress, eval_time: 4m30s}

  - name: two long pauses that end together do not make a share above 1
    interval: 30s
    input_series:
      - {series: 'gcpausesnoop_target_info{process_name="shop", pid="1", state="traced"}', values: 1x10}
      - {series: 'gcpausesnoop_target_info{process_name="shop", pid="2", state="traced"}', values: 1x10}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{process_name="shop"}', values: 0+30x9 0}
      - {series: 'gcpausesnoop_pause_seconds_sum{process_name="shop"}', values: 0x9 600}
    promql_expr_test:
      - expr: service:gcpausesnoop_stopped:ratio_rate1m + 0
        eval_time: 5m
        exp_samples: [{labels: '{process_name="shop"}', value: 1}]

  - name: percentiles come from the buckets of all hosts
    interval: 30s
    input_series:
      - {series: 'gcpausesnoop_pause_seconds_bucket{instance="a", process_name="shop", le="0.5"}', values: 0+98x10}
      - {series: 'gcpausesnoop_pause_seconds_bucket{instance="a", process_name="shop", le="1"}', values: 0+98x10}
      - {series: 'gcpausesnoop_pause_seconds_bucket{instance="a", process_name="shop", le="+Inf"}', values: 0+98x10}
      - {series: 'gcpausesnoop_pause_seconds_bucket{instance="b", process_name="shop", le="0.5"}', values: 0x10}
      - {series: 'gcpausesnoop_pause_seconds_bucket{instance="b", process_name="shop", le="1"}', values: 0+2x10}
      - {series: 'gcpausesnoop_pause_seconds_bucket{instance="b", process_name="shop", le="+Inf"}', values: 0+2x10}
    promql_expr_test:
      - expr: round(service:gcpausesnoop_pause_seconds:p99_5m * 1000)
        eval_time: 5m
        exp_samples: [{labels: '{process_name="shop"}', value: 750}]

  - name: lasting trouble alerts, and sums of replicas and single bad moments do not
    interval: 30s
    input_series:
      # One process that is over every threshold.
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="shop", container_id="1", state="traced"}', values: 1x40}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="shop", container_id="1"}', values: 0x40}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", process_name="shop", container_id="1"}', values: 0+6x40}
      - series: 'gcpausesnoop_pause_verdict_seconds_total{instance="a", process_name="shop", container_id="1", verdict="cpu_throttled"}'
        values: 0+0.6x40
      - series: 'gcpausesnoop_lock_wait_seconds_sum{instance="a", process_name="shop", container_id="1", logging="true"}'
        values: 0+6x40
      - {series: 'gcpausesnoop_alloc_stall_seconds_sum{instance="a", process_name="shop", container_id="1"}', values: 0+0.6x40}
      # Two that are over them only together, or with the wrong verdict or lock.
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="mail", pid="1", state="traced"}', values: 1x40}
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="mail", pid="2", state="traced"}', values: 1x40}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="mail"}', values: 0x40}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", process_name="mail"}', values: 0+5x40}
      - {series: 'gcpausesnoop_pause_verdict_seconds_total{instance="a", process_name="mail", verdict="cpu_throttled"}', values: 0+0.5x40}
      - {series: 'gcpausesnoop_pause_verdict_seconds_total{instance="a", process_name="mail", verdict="gc_work"}', values: 0+4.5x40}
      - {series: 'gcpausesnoop_lock_wait_seconds_sum{instance="a", process_name="mail", logging="true"}', values: 0+5x40}
      - {series: 'gcpausesnoop_lock_wait_seconds_sum{instance="a", process_name="mail", logging="false"}', values: 0+90x40}
      - {series: 'gcpausesnoop_alloc_stall_seconds_sum{instance="a", process_name="mail"}', values: 0+0.5x40}
      # One that is far over them, in its tenth minute alone.
      - {series: 'gcpausesnoop_target_info{instance="a", process_name="batch", state="traced"}', values: 1x40}
      - {series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="batch"}', values: 0x40}
      - {series: 'gcpausesnoop_pause_seconds_sum{instance="a", process_name="batch"}', values: 0x18 30 60x20}
      - {series: 'gcpausesnoop_pause_verdict_seconds_total{instance="a", process_name="batch", verdict="cpu_throttled"}', values: 0x18 30 60x20}
      - {series: 'gcpausesnoop_lock_wait_seconds_sum{instance="a", process_name="batch", logging="true"}', values: 0x18 30 60x20}
      - {series: 'gcpausesnoop_alloc_stall_seconds_sum{instance="a", process_name="batch"}', values: 0x18 30 60x20}
    alert_rule_test:
      - {alertname: OftenStopped, eval_time: 10m}
      - alertname: OftenStopped
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, process_name: shop}
            exp_annotations: {summary: shop on a is stopped 20% of the time.}
      - {alertname: PausesThrottled, eval_time: 10m}
      - alertname: PausesThrottled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, process_name: shop}
            exp_annotations:
              summary: >-
                shop on a spends 2% of the time in pauses that wait for CPU quota.
                Raise its limit, or use fewer GC threads.
      - {alertname: LoggingContention, eval_time: 10m}
      - alertname: LoggingContention
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, process_name: shop}
            exp_annotations:
              summary: Threads of shop on a wait 200ms a second for a logger's lock. Log less, or asynchronously.
      - {alertname: AllocationStalls, eval_time: 10m}
      - alertname: AllocationStalls
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, process_name: shop}
            exp_annotations:
              summary: Threads of shop on a wait 20ms a second for memory. Give it more heap, or more GC threads.

  - name: a grave finding alerts at once, and another if it lasts
    interval: 30s
    input_series:
      # It opens and ends between two scrapes.
      - series: 'gcpausesnoop_finding_active{instance="a", process_name="shop", finding="killed"}'
        values: 0x40
      - series: 'gcpausesnoop_findings_total{instance="a", process_name="shop", finding="killed"}'
        values: 0 0 1x38
      - series: 'gcpausesnoop_finding_active{instance="a", process_name="mail", finding="frequent_gc"}'
        values: 0 1x39
      - series: 'gcpausesnoop_findings_total{instance="a", process_name="mail", finding="frequent_gc"}'
        values: 0 1x39
      # One bad moment.
      - series: 'gcpausesnoop_finding_active{instance="a", process_name="news", finding="long_pause"}'
        values: 0 1 0x38
      - series: 'gcpausesnoop_findings_total{instance="a", process_name="news", finding="long_pause"}'
        values: 0 1x39
      # Its finding has alerted, so this must not.
      - series: 'gcpausesnoop_target_info{instance="a", process_name="mail", state="traced"}'
        values: 1x40
      - series: 'gcpausesnoop_pause_in_progress_seconds{instance="a", process_name="mail"}'
        values: 0x40
      - series: 'gcpausesnoop_pause_seconds_sum{instance="a", process_name="mail"}'
        values: 0+15x40
    alert_rule_test:
      - {alertname: CriticalFinding, eval_time: 30s}
      - alertname: CriticalFinding
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, process_name: shop, finding: killed}
            exp_annotations:
              summary: "shop on a: killed. The tracer's log says who did it, and what to do."
      - {alertname: CriticalFinding, eval_time: 4m}
      - {alertname: LastingFinding, eval_time: 5m}
      - alertname: LastingFinding
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, process_name: mail, finding: frequent_gc}
            exp_annotations:
              summary: "mail on a: frequent_gc, for five minutes. The tracer's log says who did it, and what to do."
      - {alertname: OftenStopped, eval_time: 19m}

  - name: a concurrent collection that does not end
    interval: 30s
    input_series:
      - {series: 'gcpausesnoop_cycle_in_progress_seconds{instance="a", process_name="shop", container_id="1"}', values: 0+30x12 0}
    alert_rule_test:
      - {alertname: CycleInProgress, eval_time: 5m}
      - alertname: CycleInProgress
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, process_name: shop}
            exp_annotations:
              summary: shop on a has been in one concurrent collection for 6m 0s. The tracer's log says where.
      - {alertname: CycleInProgress, eval_time: 6m30s}

  - name: losses
    interval: 1m
    input_series:
      - {series: 'gcpausesnoop_lost_events_total{instance="a", what="pauses"}', values: 0 0 0 1x40}
      - {series: 'gcpausesnoop_lost_events_total{instance="a", what="lock_waits"}', values: 0+9x40}
      - {series: 'gcpausesnoop_lost_events_total{instance="b", what="lock_waits"}', values: 0 0 0 900x40}
      # A series that begins with a loss, and an old loss on a host that is scraped for the first time.
      - {series: 'up{instance="b"}', values: 1x40}
      - {series: 'gcpausesnoop_lost_events_total{instance="b", what="recording"}', values: _x20 7x20}
      - {series: 'up{instance="c"}', values: _x20 1x20}
      - {series: 'gcpausesnoop_lost_events_total{instance="c", what="recording"}', values: _x20 7x20}
      - {series: 'gcpausesnoop_series_overflow_total{instance="a"}', values: 0 0 0 1x40}
    alert_rule_test:
      - {alertname: TracerLosesEvents, eval_time: 2m}
      - alertname: TracerLosesEvents
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, what: pauses}
            exp_annotations: {summary: 'The tracer on a has lost events: pauses.'}
      - {alertname: TracerLosesEvents, eval_time: 14m}
      - alertname: TracerLosesEvents
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: warning, instance: b, what: recording}
            exp_annotations: {summary: 'The tracer on b has lost events: recording.'}
      - {alertname: TracerLosesEvents, eval_time: 31m}
      - {alertname: TracerLosesLockEvents, eval_time: 30m}
      - alertname: TracerLosesLockEvents
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, what: lock_waits}
            exp_annotations: {summary: The tracer on a keeps losing lock waits.}
      - alertname: TracerHasTooManySeries
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The tracer on a has more services than it keeps series for.}
      - {alertname: TracerHasTooManySeries, eval_time: 14m}

  - name: tracers that see nothing
    interval: 1m
    input_series:
      - {series: 'gcpausesnoop_target_info{instance="a", pid="1", state="skipped"}', values: 1x12}
      - {series: 'gcpausesnoop_target_info{instance="b", pid="1", state="skipped"}', values: 1x12}
      - {series: 'gcpausesnoop_target_info{instance="b", pid="2", state="traced"}', values: 1x12}
      - {series: 'up{job="gcpausesnoop", instance="b"}', values: 1x12}
      - {series: 'up{job="gcpausesnoop", instance="c"}', values: 0x12}
      - {series: 'up{job="other", instance="d"}', values: 0x12}
    alert_rule_test:
      - {alertname: TracerSkipsEverything, eval_time: 9m}
      - alertname: TracerSkipsEverything
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The tracer on a skips every process that it finds. Its log says why.}
      - {alertname: TracerDown, eval_time: 4m}
      - alertname: TracerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: gcpausesnoop, instance: c}
            exp_annotations: {summary: The tracer on c does not answer.}
