# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#
# Prometheus's alerting rules for the output of "rvctl metrics".  Name this file
# under rule_files in prometheus.yml.
groups:
  - name: rv
    rules:
      - alert: RvNotLoaded
        expr: rv_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "rv is not loaded on {{ $labels.instance }}"
          description: Jobs run past rv.  See rvctl doctor.

      - alert: RvJobFailed
        expr: time() - rv_fault_timestamp_seconds{event="ended"} < 3600
        labels:
          severity: warning
        annotations:
          summary: >-
            Job {{ or $labels.batch_job $labels.global_id }} on {{ $labels.instance }}
            ended after its connection to {{ $labels.peer_address }} failed:
            {{ $labels.cause }}
          description: "See rvctl history --global-id {{ $labels.global_id }} on both nodes."

      - alert: RvConnectionsFail
        expr: increase(rv_node_events_total{event="failed"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "Connections of {{ $labels.instance }} have failed for good"
          description: See rvctl history --event failed.

      - alert: RvNodesDisagree
        expr: >-
          time() - rv_fault_timestamp_seconds{event="failed",
          cause=~"num_conn_differs|uid_differs|path_differs"} < 3600
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.instance }} and {{ $labels.peer_address }} cannot connect:
            {{ $labels.cause }}
          description: Compare rvctl show parameters and the user's uid on both nodes.

      - alert: RvConnectionsFlap
        expr: increase(rv_node_events_total{event="lost"}[30m]) > 10
        labels:
          severity: warning
        annotations:
          summary: "Connections of {{ $labels.instance }} keep breaking"
          description: See rvctl history --event lost.

      - alert: RvSlowLink
        expr: rv_job_slow_peers > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Job {{ $labels.job_id }} on {{ $labels.instance }} has a slow peer"
          description: See rvctl show links.

      - alert: RvRankStuck
        expr: rv_rank_state{state!="running"} == 1
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            A rank of job {{ $labels.job_id }} on {{ $labels.instance }} does not read
            its events, or cannot close
          description: See rvctl show ranks.
