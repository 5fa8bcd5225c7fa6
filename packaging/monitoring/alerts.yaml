# Prometheus alert rules. The runbook in the manual has a section for each.
groups:
  - name: penstock
    rules:
      - alert: PenstockLagGrowing
        expr: |
          sum by (pipeline, group) (penstock_lag_records) > 1000
          and deriv(sum by (pipeline, group) (penstock_lag_records)[10m:30s]) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has been falling behind for 15 minutes"
      - alert: PenstockLagOld
        expr: |
          max by (pipeline, group) (penstock_lag_seconds) > 900
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has records that have waited for over 15 minutes"
      - alert: PenstockNoOwner
        expr: |
          max by (pipeline, group, topic) (max_over_time(penstock_topic_partitions[1d]))
          unless sum by (pipeline, group, topic) (penstock_assigned_partitions)
            >= max by (pipeline, group, topic) (penstock_topic_partitions)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has partitions of {{ $labels.topic }} that no member reads"
      - alert: PenstockRebalancing
        expr: |
          max by (pipeline, group) (increase(penstock_rebalances_total[15m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} keeps rebalancing"
      - alert: PenstockOffsetReset
        expr: |
          sum by (pipeline, group) (increase(penstock_offset_resets_total[15m])) > 0
          or sum by (pipeline, group) (penstock_offset_resets_total and time() - penstock_start_timestamp_seconds < 900) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has chosen a position in place of a commit"
      - alert: PenstockCommitsFailing
        expr: |
          sum by (pipeline, group) (increase(penstock_failed_commits_total[10m])) > 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} cannot commit"
      - alert: PenstockDeadLetters
        expr: |
          sum by (pipeline, group) (increase(penstock_records_total{outcome="dead_lettered"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pipeline }} has new dead letters"
      - alert: PenstockRejecting
        expr: |
          max by (pipeline, group) (penstock_rejected_in_a_row) >= 10
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} turns every record into a dead letter"
      - alert: PenstockStopped
        expr: |
          max by (pipeline, group) (penstock_stopped) == 1
          or max by (pipeline, group) (increase(penstock_restarts_total[10m])) > 3
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} has stopped or keeps restarting, while its process runs"
      - alert: PenstockOutage
        expr: |
          max by (pipeline, group, kind, name) (penstock_outage) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} cannot reach {{ $labels.kind }} {{ $labels.name }}"
      - alert: PenstockLagUnknown
        expr: |
          max by (pipeline, group) (time() - penstock_lag_measured_timestamp_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} gets no answer from Kafka"
