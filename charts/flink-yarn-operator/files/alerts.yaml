groups:
  - name: flink-yarn-jobs
    rules:
      - alert: FlinkYarnStalled
        expr: max by (kind, namespace, name) (flinkyarn_resource_state{state="stalled"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} needs a person. Its Stalled condition says why."
          runbook_url: docs/runbook.md#reading-a-status
      - alert: FlinkYarnNotReady
        expr: max by (kind, namespace, name) (flinkyarn_resource_state{state=~"progressing|unknown"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} is still not ready. Its Ready condition says why."
          runbook_url: docs/runbook.md#it-is-on-its-way
      - alert: FlinkYarnJobStuck
        expr: max by (namespace, name) (flinkyarn_job_stuck)
        labels: {severity: critical}
        annotations:
          summary: "FlinkJob {{ $labels.name }} hangs. Its Ready condition says where."
          runbook_url: docs/runbook.md#the-job-hangs-or-falls-behind
      - alert: FlinkYarnJobCrashLooping
        expr: max by (namespace, name) (flinkyarn_job_crash_looping)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "FlinkJob {{ $labels.name }} keeps failing, and gets nothing done. Its Ready condition says why."
          runbook_url: docs/runbook.md#the-job-keeps-failing
      # An `and` with a series as it is now ends the alert when the job is deleted.
      - alert: FlinkYarnJobRestarting
        expr: >-
          sum by (namespace, name) (increase(flinkyarn_job_restarts_total[30m])) > 2.5
          and max by (namespace, name) (flinkyarn_job_restarts_total)
        labels: {severity: warning}
        annotations:
          summary: "FlinkJob {{ $labels.name }} keeps being restarted. Its Events say why."
          runbook_url: docs/runbook.md#the-job-keeps-failing
      - alert: FlinkYarnCheckpointOld
        expr: max by (namespace, name) (flinkyarn_job_checkpoint_age_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "FlinkJob {{ $labels.name }} has completed no checkpoint for over 30 minutes."
          runbook_url: docs/runbook.md#state-is-at-risk
      - alert: FlinkYarnJobFlapping
        expr: >-
          sum by (namespace, name) (increase(flinkyarn_job_flink_restarts_total[30m])) > 2.5
          and max by (namespace, name) (flinkyarn_job_flink_restarts_total)
        labels: {severity: warning}
        annotations:
          summary: "FlinkJob {{ $labels.name }} keeps restarting inside Flink. `flink-yarn history` says why."
          runbook_url: docs/runbook.md#the-job-keeps-failing
      - alert: FlinkYarnJobNotReading
        expr: >-
          sum by (namespace, name) (increase(flinkyarn_job_records_in_total[20m])) == 0
          and (
            max by (namespace, name) (max_over_time(flinkyarn_job_source_backlog[20m])) > 100
            or sum by (namespace, name) (increase(flinkyarn_job_records_in_total[1d])) > 0
          )
          and max by (namespace, name) (flinkyarn_job_records_in_total)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "FlinkJob {{ $labels.name }} has stopped reading records."
          runbook_url: docs/runbook.md#the-job-hangs-or-falls-behind
      - alert: FlinkYarnJobFallingBehind
        expr: >-
          max by (namespace, name) (deriv(flinkyarn_job_source_backlog[30m])) > 0
          and max by (namespace, name) (flinkyarn_job_source_backlog)
          > 300 * sum by (namespace, name) (rate(flinkyarn_job_records_in_total[30m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "FlinkJob {{ $labels.name }} is over five minutes behind its source, and its backlog grows."
          runbook_url: docs/runbook.md#the-job-hangs-or-falls-behind
  - name: flink-yarn-operator
    rules:
      - alert: FlinkYarnNoLeader
        expr: absent(flinkyarn_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No operator leads. Jobs run on, but none is started, upgraded or healed.
          runbook_url: docs/runbook.md#the-operator-does-not-work
      - alert: FlinkYarnWatchBroken
        expr: min by (resource, scope) (flinkyarn_watch_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The operator cannot watch {{ $labels.resource }}, and may miss edits. Its log says why."
          runbook_url: docs/runbook.md#the-operator-does-not-work
      - alert: FlinkYarnReconcilesFailing
        expr: sum by (kind) (rate(flinkyarn_reconciles_total{result="error"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Passes over a {{ $labels.kind }} keep failing. The operator's log says why."
          runbook_url: docs/runbook.md#the-operator-does-not-work
      - alert: FlinkYarnCallsFailing
        expr: >-
          sum by (service) (rate(flinkyarn_calls_total{code=~"none|5.."}[5m]))
          / sum by (service) (rate(flinkyarn_calls_total[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most calls to the {{ $labels.service }} service fail."
          runbook_url: docs/runbook.md#hadoop-does-not-answer-or-refuses
