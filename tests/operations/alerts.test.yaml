# For promtool. Each alert is seen both silent and firing.
rule_files: [../../packaging/monitoring/alerts.yaml]
tests:
  - name: PenstockLagGrowing
    interval: 1m
    input_series:
      - series: 'penstock_lag_records{pipeline="orders", group="g"}'
        values: 5000+0x30 5000+600x30 23000-600x30
    alert_rule_test:
      - eval_time: 29m
        alertname: PenstockLagGrowing
        exp_alerts: []
      - eval_time: 55m
        alertname: PenstockLagGrowing
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: orders, group: g}
            exp_annotations: {summary: orders has been falling behind for 15 minutes}
      - eval_time: 80m
        alertname: PenstockLagGrowing
        exp_alerts: []
  - name: PenstockLagOld
    interval: 1m
    input_series:
      - series: 'penstock_lag_seconds{pipeline="orders", group="g"}'
        values: 0+60x30
    alert_rule_test:
      - eval_time: 16m
        alertname: PenstockLagOld
        exp_alerts: []
      - eval_time: 25m
        alertname: PenstockLagOld
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: orders, group: g}
            exp_annotations: {summary: orders has records that have waited for over 15 minutes}
  - name: PenstockNoOwner
    interval: 1m
    input_series:
      - series: 'penstock_topic_partitions{pipeline="orders", group="g", topic="t", instance="a"}'
        values: 6+0x40
      - series: 'penstock_assigned_partitions{pipeline="orders", group="g", topic="t", instance="a"}'
        values: 3+0x24 6+0x15
      - series: 'penstock_assigned_partitions{pipeline="orders", group="g", topic="t", instance="b"}'
        values: 3+0x10
    alert_rule_test:
      - eval_time: 10m
        alertname: PenstockNoOwner
        exp_alerts: []
      - eval_time: 23m
        alertname: PenstockNoOwner
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: orders, group: g, topic: t}
            exp_annotations: {summary: orders has partitions of t that no member reads}
      - eval_time: 35m
        alertname: PenstockNoOwner
        exp_alerts: []
      - eval_time: 55m
        alertname: PenstockNoOwner
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: orders, group: g, topic: t}
            exp_annotations: {summary: orders has partitions of t that no member reads}
  - name: PenstockRebalancing
    interval: 1m
    input_series:
      - series: 'penstock_rebalances_total{pipeline="orders", group="g"}'
        values: 1 2 3 4+0x20 4+1x30
    alert_rule_test:
      - eval_time: 20m
        alertname: PenstockRebalancing
        exp_alerts: []
      - eval_time: 50m
        alertname: PenstockRebalancing
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: orders, group: g}
            exp_annotations: {summary: orders keeps rebalancing}
  - name: PenstockOffsetReset
    interval: 1m
    input_series:
      - series: 'penstock_offset_resets_total{pipeline="orders", group="g"}'
        values: 6+0x30 7+0x30
      - series: 'penstock_start_timestamp_seconds{pipeline="orders", group="g"}'
        values: 0+0x60
    alert_rule_test:
      - eval_time: 1m
        alertname: PenstockOffsetReset
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: orders, group: g}
            exp_annotations: {summary: orders has chosen a position in place of a commit}
      - eval_time: 25m
        alertname: PenstockOffsetReset
        exp_alerts: []
      - eval_time: 35m
        alertname: PenstockOffsetReset
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: orders, group: g}
            exp_annotations: {summary: orders has chosen a position in place of a commit}
      - eval_time: 55m
        alertname: PenstockOffsetReset
        exp_alerts: []
  - name: PenstockCommitsFailing
    interval: 1m
    input_series:
      - series: 'penstock_failed_commits_total{pipeline="orders", group="g"}'
        values: 0 1+0x20 1+5x20
    alert_rule_test:
      - eval_time: 8m
        alertname: PenstockCommitsFailing
        exp_alerts: []
      - eval_time: 35m
        alertname: PenstockCommitsFailing
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: orders, group: g}
            exp_annotations: {summary: orders cannot commit}
  - name: PenstockDeadLetters
    interval: 1m
    input_series:
      - series: 'penstock_records_total{pipeline="orders", group="g", outcome="dead_lettered"}'
        values: 0+0x10 1+0x30
      - series: 'penstock_records_total{pipeline="orders", group="g", outcome="delivered"}'
        values: 0+100x40
    alert_rule_test:
      - eval_time: 10m
        alertname: PenstockDeadLetters
        exp_alerts: []
      - eval_time: 12m
        alertname: PenstockDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, pipeline: orders, group: g}
            exp_annotations: {summary: orders has new dead letters}
      - eval_time: 35m
        alertname: PenstockDeadLetters
        exp_alerts: []
  - name: PenstockOutage
    interval: 1m
    input_series:
      - series: 'penstock_outage{pipeline="orders", group="g", kind="sink", name="db"}'
        values: 0 1 0 0 1+0x10
    alert_rule_test:
      - eval_time: 1m
        alertname: PenstockOutage
        exp_alerts: []
      - eval_time: 10m
        alertname: PenstockOutage
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: orders, group: g, kind: sink, name: db}
            exp_annotations: {summary: orders cannot reach sink db}
  - name: PenstockLagUnknown
    interval: 1m
    input_series:
      - series: 'penstock_lag_measured_timestamp_seconds{pipeline="orders", group="g"}'
        values: 0+60x10 600+0x20
    alert_rule_test:
      - eval_time: 12m
        alertname: PenstockLagUnknown
        exp_alerts: []
      - eval_time: 25m
        alertname: PenstockLagUnknown
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: orders, group: g}
            exp_annotations: {summary: orders gets no answer from Kafka}
  - name: PenstockRejecting
    interval: 1m
    input_series:
      - series: 'penstock_rejected_in_a_row{pipeline="orders", group="g"}'
        values: 3+0x10 40+5x10
    alert_rule_test:
      - eval_time: 9m
        alertname: PenstockRejecting
        exp_alerts: []
      - eval_time: 15m
        alertname: PenstockRejecting
        exp_alerts:
          - exp_labels: {severity: critical, pipeline: orders, group: g}
            exp_annotations: {summary: orders turns every record into a dead letter}
  - name: PenstockStopped
    interval: 1m
    input_series:
      - series: 'penstock_stopped{pipeline="orders", group="g"}'
        values: 0+0x10 1+0x5 0+0x30
      - series: 'penstock_restarts_total{pipeline="orders", group="g"}'
        values: 0+0x25 1+1x20
    alert_rule_test:
      - eval_time: 9m
        alertname: PenstockStopped
        exp_alerts: []
      - eval_time: 15m
        alertname: PenstockStopped
        exp_alerts: &stopped
          - exp_labels: {severity: critical, pipeline: orders, group: g}
            exp_annotations: {summary: "orders has stopped or keeps restarting, while its process runs"}
      - eval_time: 22m
        alertname: PenstockStopped
        exp_alerts: []
      - eval_time: 40m
        alertname: PenstockStopped
        exp_alerts: *stopped
