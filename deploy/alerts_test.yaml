# promtool test rules deploy/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'weakstream_oldest_unacknowledged_seconds{job="w"}', values: '0+60x10'}
    alert_rule_test:
      - {eval_time: 2m, alertname: WeakstreamStalled, exp_alerts: []}
      - eval_time: 5m
        alertname: WeakstreamStalled
        exp_alerts:
          - exp_labels: {job: w, severity: page}
            exp_annotations: {summary: "The oldest unacknowledged record was read over 120 seconds ago. Check the output topic and the log."}
  - interval: 1m
    input_series:
      - {series: 'weakstream_lag_records{job="w",partition="0"}', values: '0+10000x40'}
    alert_rule_test:
      - {eval_time: 10m, alertname: WeakstreamFallingBehind, exp_alerts: []}
      - eval_time: 30m
        alertname: WeakstreamFallingBehind
        exp_alerts:
          - exp_labels: {job: w, severity: ticket}
            exp_annotations: {summary: "The consumer lag exceeds 100,000 records and is increasing. Add members or CPUs."}
  - interval: 1m
    input_series:
      - {series: 'weakstream_records_total{job="w",outcome="labeled"}', values: '0+100x40'}
      - {series: 'weakstream_records_total{job="w",outcome="rejected"}', values: '0+0x15 5+5x24'}
    alert_rule_test:
      - {eval_time: 15m, alertname: WeakstreamRejectingRecords, exp_alerts: []}
      - eval_time: 35m
        alertname: WeakstreamRejectingRecords
        exp_alerts:
          - exp_labels: {job: w, severity: ticket}
            exp_annotations: {summary: "Over 1% of records are rejected. The weakstream-error header of each dead letter has the cause."}
  - interval: 1m
    input_series:
      - {series: 'weakstream_drift{job="w",of="lfs"}', values: '0.1+0x40 0.6+0x80'}
    alert_rule_test:
      - {eval_time: 40m, alertname: WeakstreamDrift, exp_alerts: []}
      - eval_time: 100m
        alertname: WeakstreamDrift
        exp_alerts:
          - exp_labels: {job: w, of: lfs, severity: ticket}
            exp_annotations: {summary: "The drift from the training distribution exceeds 0.3. Inspect recent records, and refit the model."}
  - interval: 1m
    input_series:
      - {series: 'weakstream_model_reloads_total{job="w",result="failed"}', values: '0+0x5 1+0x5'}
    alert_rule_test:
      - {eval_time: 4m, alertname: WeakstreamReloadFailed, exp_alerts: []}
      - eval_time: 8m
        alertname: WeakstreamReloadFailed
        exp_alerts:
          - exp_labels: {job: w, result: failed, severity: ticket}
            exp_annotations: {summary: "A model reload failed, and the previous model is still in use. The log has the cause."}
  - interval: 1m
    input_series:
      - {series: 'weakstream_inflight_records{job="w",instance="a"}', values: '0+0x4 stale'}
      - {series: 'up{job="w",instance="a"}', values: '1+0x4 0+0x25'}
      - {series: 'weakstream_inflight_records{job="w",instance="b"}', values: '0+0x14 stale'}
      - {series: 'up{job="w",instance="b"}', values: '1+0x14 stale'}
      - {series: 'up{job="other",instance="c"}', values: '0+0x30'}
    alert_rule_test:
      - {eval_time: 4m, alertname: WeakstreamMemberDown, exp_alerts: []}
      - eval_time: 8m
        alertname: WeakstreamMemberDown
        exp_alerts:
          - exp_labels: {job: w, instance: a, severity: page}
            exp_annotations: {summary: "The process has not responded to scrapes for 2 minutes. Its log has the cause of the exit."}
      - {eval_time: 14m, alertname: WeakstreamAbsent, exp_alerts: []}
      - eval_time: 21m
        alertname: WeakstreamAbsent
        exp_alerts:
          - exp_labels: {job: w, severity: page}
            exp_annotations: {summary: "No process of this job has exported metrics for 5 minutes. Check the deployment and its logs."}
      - {eval_time: 21m, alertname: WeakstreamNeverScraped, exp_alerts: []}
  - interval: 1m
    input_series:
      - {series: 'up{job="w",instance="a"}', values: '0+0x15'}
    alert_rule_test:
      - {eval_time: 5m, alertname: WeakstreamNeverScraped, exp_alerts: []}
      - eval_time: 11m
        alertname: WeakstreamNeverScraped
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "No weakstream process has exported metrics in the last day. Check the deployment, --listen and the scrape configuration."}
  - interval: 1m
    input_series:
      - {series: 'weakstream_group_member{job="w"}', values: '0 1 1 0 1 0+0x5'}
    alert_rule_test:
      - {eval_time: 4m, alertname: WeakstreamOutsideGroup, exp_alerts: []}
      - eval_time: 8m
        alertname: WeakstreamOutsideGroup
        exp_alerts:
          - exp_labels: {job: w, severity: page}
            exp_annotations: {summary: "The process has not been a member of its consumer group for 2 minutes. Check the group coordinator and the log."}
  - interval: 1m
    input_series:
      - {series: 'weakstream_skipped_offsets_total{job="w",instance="a"}', values: '0+0x19 15+0x50'}
      - {series: 'weakstream_skipped_offsets_total{job="w",instance="b"}', values: '_x40 7+0x30'}
    alert_rule_test:
      - {eval_time: 19m, alertname: WeakstreamOffsetsSkipped, exp_alerts: []}
      - eval_time: 21m
        alertname: WeakstreamOffsetsSkipped
        exp_alerts:
          - exp_labels: {job: w, instance: a, severity: page}
            exp_annotations: {summary: "--on-lost-offset skipped offsets that were deleted before they were labeled. The log has the partitions and ranges."}
      - eval_time: 41m
        alertname: WeakstreamOffsetsSkipped
        exp_alerts:
          - exp_labels: {job: w, instance: b, severity: page}
            exp_annotations: {summary: "--on-lost-offset skipped offsets that were deleted before they were labeled. The log has the partitions and ranges."}
      - {eval_time: 60m, alertname: WeakstreamOffsetsSkipped, exp_alerts: []}
