# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# For "promtool test rules": each rule fires once, and none on a healthy node.
rule_files:
  - ../../rvctl/alerts.yml
tests:
  # A job fails in minute 2 and is gone before the next scrape, while another node
  # only sees jobs close and end.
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

  # Each node has one fault that lasts.
  - interval: 1m
    input_series:
      - series: rv_up{instance="bare"}
        values: 0+0x30
      - series: >-
          rv_fault_timestamp_seconds{instance="odd",event="failed",
          cause="num_conn_differs",peer_address="10.1.0.9"}
        values: 100+0x30
      - series: rv_node_events_total{instance="flapping",event="lost"}
        values: 0+1x30
      - series: rv_job_slow_peers{instance="slow",job_id="3"}
        values: 1+0x30
      - series: rv_rank_state{instance="stuck",job_id="4",rank="7",state="running"}
        values: 0+0x30
      - series: rv_rank_state{instance="stuck",job_id="4",rank="7",state="behind"}
        values: 1+0x30
      - series: rv_rank_state{instance="stuck",job_id="4",rank="7",state="closing"}
        values: 0+0x30
    alert_rule_test:
      - eval_time: 20m
        alertname: RvNotLoaded
        exp_alerts:
          - exp_labels: {severity: warning, instance: bare}
            exp_annotations:
              summary: rv is not loaded on bare
              description: Jobs run past rv.  See rvctl doctor.
      - eval_time: 20m
        alertname: RvNodesDisagree
        exp_alerts:
          - exp_labels:
              severity: critical
              instance: odd
              event: failed
              cause: num_conn_differs
              peer_address: 10.1.0.9
            exp_annotations:
              summary: "odd and 10.1.0.9 cannot connect: num_conn_differs"
              description: Compare rvctl show parameters and the user's uid on both nodes.
      - eval_time: 20m
        alertname: RvConnectionsFlap
        exp_alerts:
          - exp_labels: {severity: warning, instance: flapping, event: lost}
            exp_annotations:
              summary: Connections of flapping keep breaking
              description: See rvctl history --event lost.
      - eval_time: 20m
        alertname: RvSlowLink
        exp_alerts:
          - exp_labels: {severity: info, instance: slow, job_id: "3"}
            exp_annotations:
              summary: Job 3 on slow has a slow peer
              description: See rvctl show links.
      - eval_time: 20m
        alertname: RvRankStuck
        exp_alerts:
          - exp_labels: {severity: info, instance: stuck, job_id: "4", rank: "7", state: behind}
            exp_annotations:
              summary: A rank of job 4 on stuck does not read its events, or cannot close
              description: See rvctl show ranks.

  # A healthy node has a reload, a repair and short delays.  Rank 2 is in no state,
  # as all are under the driver of release 1.0.0.
  - interval: 1m
    input_series:
      - series: rv_up
        values: 1 0 0 1+0x40
      - series: rv_node_events_total{event="failed"}
        values: 0+0x40
      - series: rv_node_events_total{event="lost"}
        values: 0+0x5 1+0x35
      - series: rv_node_events_total{event="ended"}
        values: 0+20x40
      - series: rv_fault_timestamp_seconds{event="lost",cause="transfer_error"}
        values: _x6 360+0x35
      - series: rv_job_slow_peers{job_id="1"}
        values: 1+0x5 0+0x35
      - series: rv_rank_state{rank="1",state="running"}
        values: 0+0x5 1+0x35
      - series: rv_rank_state{rank="1",state="behind"}
        values: 1+0x5 0+0x35
      - series: rv_rank_state{rank="2",state="running"}
        values: 0+0x40
      - series: rv_rank_state{rank="2",state="behind"}
        values: 0+0x40
    promql_expr_test:
      - eval_time: 40m
        expr: count_over_time(ALERTS{alertstate="firing"}[40m])
