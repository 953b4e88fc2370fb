# The rules select members by their metrics, so they work under any job name.
groups:
  - name: weakstream
    rules:
      # Prometheus drops the series of a process that has exited, so these two rules compare with the last day.
      - alert: WeakstreamMemberDown
        expr: up == 0 and on (job, instance) max_over_time(weakstream_inflight_records[1d])
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The process has not responded to scrapes for 2 minutes. Its log has the cause of the exit.
      - alert: WeakstreamAbsent
        expr: count by (job) (max_over_time(weakstream_inflight_records[1d])) unless count by (job) (weakstream_inflight_records)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No process of this job has exported metrics for 5 minutes. Check the deployment and its logs.
      - alert: WeakstreamNeverScraped
        expr: absent_over_time(weakstream_inflight_records[1d])
        for: 10m
        labels: {severity: page}
        annotations:
          summary: No weakstream process has exported metrics in the last day. Check the deployment, --listen and the scrape configuration.
      - alert: WeakstreamOutsideGroup
        expr: weakstream_group_member == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The process has not been a member of its consumer group for 2 minutes. Check the group coordinator and the log.
      - alert: WeakstreamOffsetsSkipped
        # A reset at start-up precedes the first scrape, so a new series above 0 also counts.
        expr: >-
          increase(weakstream_skipped_offsets_total[15m]) > 0
          or (weakstream_skipped_offsets_total > 0 unless weakstream_skipped_offsets_total offset 15m)
        labels: {severity: page}
        annotations:
          summary: --on-lost-offset skipped offsets that were deleted before they were labeled. The log has the partitions and ranges.
      - alert: WeakstreamStalled
        expr: weakstream_oldest_unacknowledged_seconds > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The oldest unacknowledged record was read over 120 seconds ago. Check the output topic and the log.
      - alert: WeakstreamFallingBehind
        expr: sum by (job) (weakstream_lag_records) > 100000 and sum by (job) (weakstream_lag_records) > sum by (job) (weakstream_lag_records offset 10m)
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The consumer lag exceeds 100,000 records and is increasing. Add members or CPUs.
      - alert: WeakstreamRejectingRecords
        expr: sum by (job) (rate(weakstream_records_total{outcome="rejected"}[5m])) / sum by (job) (rate(weakstream_records_total[5m])) > 0.01
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Over 1% of records are rejected. The weakstream-error header of each dead letter has the cause.
      - alert: WeakstreamDrift
        expr: avg by (job, of) (avg_over_time(weakstream_drift[30m])) > 0.3
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: The drift from the training distribution exceeds 0.3. Inspect recent records, and refit the model.
      - alert: WeakstreamReloadFailed
        expr: increase(weakstream_model_reloads_total{result="failed"}[15m]) > 0
        labels: {severity: ticket}
        annotations:
          summary: A model reload failed, and the previous model is still in use. The log has the cause.
