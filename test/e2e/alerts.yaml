# For `promtool test rules`. Each alert is seen silent, then firing.
rule_files: [../../charts/flink-yarn-operator/files/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'flinkyarn_resource_state{kind="FlinkJob", namespace="n", name="stuck", state="stalled"}', values: 1x40}
      - {series: 'flinkyarn_resource_state{kind="FlinkJob", namespace="n", name="fine", state="ready"}', values: 1x40}
      # It changes between the two states, which must not start the wait anew.
      - {series: 'flinkyarn_resource_state{kind="FlinkJob", namespace="n", name="slow", state="progressing"}', values: 1x14 stale}
      - {series: 'flinkyarn_resource_state{kind="FlinkJob", namespace="n", name="slow", state="unknown"}', values: _x15 1x25}
      - {series: 'flinkyarn_job_restarts_total{namespace="n", name="shaky"}', values: 0x10 1x4 2x4 3x20}
      - {series: 'flinkyarn_job_restarts_total{namespace="n", name="fine"}', values: 0x10 1x30}
      - {series: 'flinkyarn_job_checkpoint_age_seconds{namespace="n", name="shaky"}', values: 0+60x40}
      - {series: 'flinkyarn_job_checkpoint_age_seconds{namespace="n", name="fine"}', values: 90x40}
      - {series: 'flinkyarn_job_stuck{namespace="n", name="blocked"}', values: _x10 1x30}
      - {series: 'flinkyarn_job_crash_looping{namespace="n", name="broken"}', values: _x10 1x30}
      - {series: 'flinkyarn_job_restarts_total{namespace="n", name="deleted"}', values: 0+1x10 stale}
    alert_rule_test:
      - {alertname: FlinkYarnJobCrashLooping, eval_time: 11m}
      - alertname: FlinkYarnJobCrashLooping
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: broken}
            exp_annotations: {runbook_url: "docs/runbook.md#the-job-keeps-failing", summary: "FlinkJob broken keeps failing, and gets nothing done. Its Ready condition says why."}
      - {alertname: FlinkYarnJobStuck, eval_time: 9m}
      - alertname: FlinkYarnJobStuck
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: "n", name: blocked}
            exp_annotations: {runbook_url: "docs/runbook.md#the-job-hangs-or-falls-behind", summary: FlinkJob blocked hangs. Its Ready condition says where.}
      - {alertname: FlinkYarnStalled, eval_time: 4m}
      - alertname: FlinkYarnStalled
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, kind: FlinkJob, namespace: "n", name: stuck}
            exp_annotations: {runbook_url: "docs/runbook.md#reading-a-status", summary: FlinkJob stuck needs a person. Its Stalled condition says why.}
      - {alertname: FlinkYarnNotReady, eval_time: 29m}
      - alertname: FlinkYarnNotReady
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, kind: FlinkJob, namespace: "n", name: slow}
            exp_annotations: {runbook_url: "docs/runbook.md#it-is-on-its-way", summary: FlinkJob slow is still not ready. Its Ready condition says why.}
      - {alertname: FlinkYarnJobRestarting, eval_time: 19m}
      - alertname: FlinkYarnJobRestarting
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: shaky}
            exp_annotations: {runbook_url: "docs/runbook.md#the-job-keeps-failing", summary: FlinkJob shaky keeps being restarted. Its Events say why.}
      - {alertname: FlinkYarnCheckpointOld, eval_time: 34m}
      - alertname: FlinkYarnCheckpointOld
        eval_time: 37m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: shaky}
            exp_annotations: {runbook_url: "docs/runbook.md#state-is-at-risk", summary: FlinkJob shaky has completed no checkpoint for over 30 minutes.}
  - interval: 1m
    input_series:
      - {series: 'flinkyarn_job_flink_restarts_total{namespace="n", name="shaky"}', values: 0x10 1x4 2x4 3x70}
      - {series: 'flinkyarn_job_flink_restarts_total{namespace="n", name="fine"}', values: 0x10 1x80}
      # A deploy with a wrong broker: the count starts again, and stays at 0.
      - {series: 'flinkyarn_job_records_in_total{namespace="n", name="deaf"}', values: 0+600x10 0x80}
      - {series: 'flinkyarn_job_records_in_total{namespace="n", name="idle"}', values: 0x90}
      - {series: 'flinkyarn_job_records_in_total{namespace="n", name="fine"}', values: 0+600x90}
      - {series: 'flinkyarn_job_source_backlog{namespace="n", name="fine"}', values: 0+10x90}
      - {series: 'flinkyarn_job_records_in_total{namespace="n", name="slow"}', values: 0+600x90}
      - {series: 'flinkyarn_job_source_backlog{namespace="n", name="slow"}', values: 0x30 0+600x60}
      - {series: 'flinkyarn_job_records_in_total{namespace="n", name="catching-up"}', values: 0+600x90}
      - {series: 'flinkyarn_job_source_backlog{namespace="n", name="catching-up"}', values: 90000-600x90}
    alert_rule_test:
      - {alertname: FlinkYarnJobFlapping, eval_time: 19m}
      - alertname: FlinkYarnJobFlapping
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: shaky}
            exp_annotations: {runbook_url: "docs/runbook.md#the-job-keeps-failing", summary: FlinkJob shaky keeps restarting inside Flink. `flink-yarn history` says why.}
      - {alertname: FlinkYarnJobNotReading, eval_time: 30m}
      - alertname: FlinkYarnJobNotReading
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: deaf}
            exp_annotations: {runbook_url: "docs/runbook.md#the-job-hangs-or-falls-behind", summary: FlinkJob deaf has stopped reading records.}
      - {alertname: FlinkYarnJobFallingBehind, eval_time: 45m}
      - alertname: FlinkYarnJobFallingBehind
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", name: slow}
            exp_annotations: {runbook_url: "docs/runbook.md#the-job-hangs-or-falls-behind", summary: "FlinkJob slow is over five minutes behind its source, and its backlog grows."}
  - interval: 1m
    input_series:
      - {series: 'flinkyarn_leader{pod="a"}', values: 1x10 stale}
      - {series: 'flinkyarn_leader{pod="b"}', values: 0x40}
      - {series: 'flinkyarn_watch_up{resource="flinkjobs", scope="*"}', values: 1 0 1x8 0x30}
      - {series: 'flinkyarn_reconciles_total{kind="FlinkJob", result="error"}', values: 0+2x40}
      - {series: 'flinkyarn_reconciles_total{kind="FlinkSession", result="error"}', values: 0 1x40}
      - {series: 'flinkyarn_reconciles_total{kind="FlinkSession", result="conflict"}', values: 0+2x40}
      - {series: 'flinkyarn_calls_total{service="NameNode", code="none"}', values: 0+9x40}
      - {series: 'flinkyarn_calls_total{service="NameNode", code="200"}', values: 0+1x40}
      - {series: 'flinkyarn_calls_total{service="JobManager", code="500"}', values: 0+1x40}
      - {series: 'flinkyarn_calls_total{service="JobManager", code="404"}', values: 0+9x40}
    alert_rule_test:
      - {alertname: FlinkYarnNoLeader, eval_time: 14m}
      - alertname: FlinkYarnNoLeader
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {runbook_url: "docs/runbook.md#the-operator-does-not-work", summary: "No operator leads. Jobs run on, but none is started, upgraded or healed."}
      - {alertname: FlinkYarnWatchBroken, eval_time: 9m}
      - alertname: FlinkYarnWatchBroken
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, resource: flinkjobs, scope: "*"}
            exp_annotations: {runbook_url: "docs/runbook.md#the-operator-does-not-work", summary: "The operator cannot watch flinkjobs, and may miss edits. Its log says why."}
      - {alertname: FlinkYarnReconcilesFailing, eval_time: 14m}
      - alertname: FlinkYarnReconcilesFailing
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, kind: FlinkJob}
            exp_annotations: {runbook_url: "docs/runbook.md#the-operator-does-not-work", summary: Passes over a FlinkJob keep failing. The operator's log says why.}
      - {alertname: FlinkYarnCallsFailing, eval_time: 9m}
      - alertname: FlinkYarnCallsFailing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, service: NameNode}
            exp_annotations: {runbook_url: "docs/runbook.md#hadoop-does-not-answer-or-refuses", summary: Most calls to the NameNode service fail.}
