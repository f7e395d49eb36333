# docs/operations.md says what to do for each. No rule depends on the name of a scrape job.
groups:
  - name: tamiz
    rules:
      - alert: TamizNoWorker
        expr: absent(tamiz_records_total)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: No worker is reporting.}

      - alert: TamizWorkerStuck
        expr: >-
          sum by (job, instance) (tamiz_lag_records) > 0
          and on (job, instance) rate(tamiz_records_total[3m]) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has records waiting and delivers none."}

      - alert: TamizLagGrowing
        expr: >-
          sum by (job) (tamiz_lag_records) > 10000
          and deriv(sum by (job) (tamiz_lag_records)[5m:30s]) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Posts arrive faster than the workers label them.}

      - alert: TamizSlow
        expr: histogram_quantile(0.95, sum by (job, le) (rate(tamiz_end_to_end_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: One post in twenty waits over 30 seconds for its label.}

      - alert: TamizNoInput
        expr: sum by (job) (rate(tamiz_records_total[30m])) == 0 unless sum by (job) (tamiz_lag_records) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: Nothing arrives on the input topics.}

      - alert: TamizUnreadableInput
        expr: >-
          sum by (job) (rate(tamiz_dead_letters_total{code!~"model|rejected"}[5m]))
          / sum by (job) (rate(tamiz_records_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over 1% of records cannot be read.}

      - alert: TamizPostsUnscored
        expr: sum by (job, code) (increase(tamiz_dead_letters_total{code=~"model|rejected"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: "Sound posts became dead letters, with the code {{ $labels.code }}."}

      - alert: TamizShedding
        expr: sum by (job) (rate(tamiz_shed_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Workers skip the encoder to keep up.}

      - alert: TamizRebalancing
        expr: max by (job) (increase(tamiz_assignments_total[15m])) > 20
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The group keeps dealing its partitions anew.}

      - alert: TamizModelRefused
        expr: increase(tamiz_model_swaps_total{result="refused"}[30m]) > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} refused a new bundle and kept the old one."}

      - alert: TamizModelsDiffer
        expr: count by (job) (count by (job, version) (tamiz_model_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Replicas score with different models.}

      - alert: TamizAlertsBehind
        expr: sum by (job) (tamiz_alerts_lag_records) > 10000
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Flagged posts wait to be checked against the rules.}

      - alert: TamizWebhookFailing
        expr: >-
          sum by (job, webhook) (increase(tamiz_webhook_requests_total{result!="delivered"}[15m])) > 0
          unless sum by (job, webhook) (increase(tamiz_webhook_requests_total{result="delivered"}[15m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The webhook {{ $labels.webhook }} takes no alerts."}

      - alert: TamizAlertsMissed
        expr: >-
          increase(tamiz_webhook_skipped_total[30m]) > 0
          or increase(tamiz_alerts_evicted_total[30m]) > 0
        labels: {severity: warning}
        annotations: {summary: "A webhook would not take an alert, or counts were dropped for lack of memory."}
