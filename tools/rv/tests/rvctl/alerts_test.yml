# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# For "promtool test rules": a job fails in minute 2 and is gone before the next
# scrape, while another node only sees jobs close and end.
rule_files:
  - ../../rvctl/alerts.yml
tests:
  - interval: 1m
    input_series:
      - series: rv_node_events_total{instance="a",event="failed"}
        values: 0 0 1+0x90
      - series: >-
          rv_fault_timestamp_seconds{instance="a",event="ended",cause="no_answer",
          peer_address="10.1.0.9",global_id="00000000000000ab",batch_job="4711"}
        values: _ _ 100+0x90
      - series: rv_node_events_total{instance="b",event="failed"}
        values: 0+0x90
      - series: rv_node_events_total{instance="b",event="closed"}
        values: 0+50x90
    alert_rule_test:
      - eval_time: 5m
        alertname: RvConnectionsFail
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, event: failed}
            exp_annotations:
              summary: Connections of a have failed for good
              description: See rvctl history --event failed.
      - eval_time: 5m
        alertname: RvJobFailed
        exp_alerts:
          - exp_labels:
              severity: warning
              instance: a
              event: ended
              cause: no_answer
              peer_address: 10.1.0.9
              global_id: 00000000000000ab
              batch_job: "4711"
            exp_annotations:
              summary: "Job 4711 on a ended after its connection to 10.1.0.9 failed: no_answer"
              description: See rvctl history --global-id 00000000000000ab on both nodes.
      - eval_time: 5m
        alertname: RvNodesDisagree
      - eval_time: 70m
        alertname: RvJobFailed
