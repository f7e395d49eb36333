# promtool test rules deploy/prometheus/rules.test.yml
# Each case compares the names of all the alerts that fire, so it also shows which stay silent.
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy fleet, with a replica that restarts and one that holds no partition
    interval: 1m
    input_series:
      - &busy {series: 'tamiz_records_total{job="t", instance="a"}', values: 0+6000x60}
      - {series: 'tamiz_records_total{job="t", instance="b"}', values: 0+6000x20 0+6000x39}
      - {series: 'tamiz_records_total{job="t", instance="c"}', values: 0x60}
      - {series: 'tamiz_lag_records{job="t", instance="a", partition="0"}', values: 40x60}
      - {series: 'tamiz_dead_letters_total{job="t", instance="a", code="not_json"}', values: 0+5x60}
      - {series: 'tamiz_dead_letters_total{job="t", instance="a", code="model"}', values: 3x60}
      - {series: 'tamiz_end_to_end_seconds_bucket{job="t", le="1.0"}', values: 0+6000x60}
      - {series: 'tamiz_end_to_end_seconds_bucket{job="t", le="+Inf"}', values: 0+6000x60}
      - {series: 'tamiz_shed_total{job="t", instance="a"}', values: 9x60}
      - {series: 'tamiz_assignments_total{job="t", instance="a"}', values: 1x20 2+1x3 5x35}
      - {series: 'tamiz_model_swaps_total{job="t", instance="a", result="loaded"}', values: 0x20 1x39}
      - {series: 'tamiz_model_info{job="t", instance="a", version="1"}', values: 1x60}
      - {series: 'tamiz_model_info{job="t", instance="b", version="1"}', values: 1x60}
    promql_expr_test:
      - {expr: "count_over_time(ALERTS[1h])", eval_time: 1h, exp_samples: []}

  - name: every worker is gone
    interval: 1m
    input_series:
      - {series: 'tamiz_records_total{job="t", instance="a"}', values: 0+6000x5 stale}
    promql_expr_test:
      - {eval_time: 5m, exp_samples: [], expr: &firing 'group by (alertname) (ALERTS{alertstate="firing"})'}
      - {eval_time: 9m, exp_samples: [{labels: '{alertname="TamizNoWorker"}', value: 1}], expr: *firing}

  - name: one replica stops delivering
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_records_total{job="t", instance="b"}', values: 0+6000x5 30000x20}
      - {series: 'tamiz_lag_records{job="t", instance="b", partition="0"}', values: 500x25}
    promql_expr_test:
      - {eval_time: 7m, exp_samples: [], expr: *firing}
      - {eval_time: 15m, exp_samples: [{labels: '{alertname="TamizWorkerStuck"}', value: 1}], expr: *firing}

  - name: lag grows, and is then worked off
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_lag_records{job="t", instance="a", partition="0"}', values: 0+5000x20 100000-1000x30}
    promql_expr_test:
      - {eval_time: 35m, exp_samples: [], expr: *firing}
      - {eval_time: 18m, exp_samples: [{labels: '{alertname="TamizLagGrowing"}', value: 1}], expr: *firing}

  - name: labels come late
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_end_to_end_seconds_bucket{job="t", le="30.0"}', values: 0+80x30}
      - {series: 'tamiz_end_to_end_seconds_bucket{job="t", le="60.0"}', values: 0+100x30}
      - {series: 'tamiz_end_to_end_seconds_bucket{job="t", le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - {eval_time: 5m, exp_samples: [], expr: *firing}
      - {eval_time: 20m, exp_samples: [{labels: '{alertname="TamizSlow"}', value: 1}], expr: *firing}

  - name: the producers stop
    interval: 1m
    input_series:
      - {series: 'tamiz_records_total{job="t", instance="a"}', values: 0+6000x5 30000x55}
      - {series: 'tamiz_lag_records{job="t", instance="a", partition="0"}', values: 0x60}
    promql_expr_test:
      - {eval_time: 30m, exp_samples: [], expr: *firing}
      - {eval_time: 50m, exp_samples: [{labels: '{alertname="TamizNoInput"}', value: 1}], expr: *firing}

  - name: a producer changes its format
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_dead_letters_total{job="t", instance="a", code="not_a_post"}', values: 0+300x30}
    promql_expr_test:
      - {eval_time: 5m, exp_samples: [], expr: *firing}
      - {eval_time: 20m, exp_samples: [{labels: '{alertname="TamizUnreadableInput"}', value: 1}], expr: *firing}

  - name: the broker rejects one event
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_dead_letters_total{job="t", instance="a", code="rejected"}', values: 0x5 1x30}
    promql_expr_test:
      - {eval_time: 30m, exp_samples: [], expr: *firing}
      - {eval_time: 8m, exp_samples: [{labels: '{alertname="TamizPostsUnscored"}', value: 1}], expr: *firing}

  - name: shedding goes on
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_shed_total{job="t", instance="a"}', values: 0+100x30}
    promql_expr_test:
      - {eval_time: 5m, exp_samples: [], expr: *firing}
      - {eval_time: 20m, exp_samples: [{labels: '{alertname="TamizShedding"}', value: 1}], expr: *firing}

  - name: a replica keeps rejoining
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_assignments_total{job="t", instance="a"}', values: 0+3x60}
    promql_expr_test:
      - {eval_time: 10m, exp_samples: [], expr: *firing}
      - {eval_time: 40m, exp_samples: [{labels: '{alertname="TamizRebalancing"}', value: 1}], expr: *firing}

  - name: a damaged bundle is put in place
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_model_swaps_total{job="t", instance="a", result="refused"}', values: 0x5 1x55}
    promql_expr_test:
      - {eval_time: 50m, exp_samples: [], expr: *firing}
      - {eval_time: 8m, exp_samples: [{labels: '{alertname="TamizModelRefused"}', value: 1}], expr: *firing}

  - name: a change of model stops halfway
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_model_info{job="t", instance="a", version="1"}', values: 1x30}
      - {series: 'tamiz_model_info{job="t", instance="b", version="2"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 10m, exp_samples: [], expr: *firing}
      - {eval_time: 20m, exp_samples: [{labels: '{alertname="TamizModelsDiffer"}', value: 1}], expr: *firing}

  - name: alerting falls behind
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_alerts_lag_records{job="u"}', values: 50000x30}
    promql_expr_test:
      - {eval_time: 5m, exp_samples: [], expr: *firing}
      - {eval_time: 15m, exp_samples: [{labels: '{alertname="TamizAlertsBehind"}', value: 1}], expr: *firing}

  - name: a webhook is down, and comes back
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_webhook_requests_total{job="u", webhook="w", result="failed"}', values: 0+1x30}
      - {series: 'tamiz_webhook_requests_total{job="u", webhook="w", result="delivered"}', values: 0x20 1+1x9}
    promql_expr_test:
      - {eval_time: 25m, exp_samples: [], expr: *firing}
      - {eval_time: 15m, exp_samples: [{labels: '{alertname="TamizWebhookFailing"}', value: 1}], expr: *firing}

  - name: a webhook skips an alert, and later the counts outgrow their memory
    interval: 1m
    input_series:
      - *busy
      - {series: 'tamiz_webhook_skipped_total{job="u", webhook="w"}', values: 0x5 1x55}
      - {series: 'tamiz_alerts_evicted_total{job="u"}', values: 0x50 9x9}
    promql_expr_test:
      - {eval_time: 10m, exp_samples: [{labels: '{alertname="TamizAlertsMissed"}', value: 1}], expr: *firing}
      - {eval_time: 45m, exp_samples: [], expr: *firing}
      - {eval_time: 55m, exp_samples: [{labels: '{alertname="TamizAlertsMissed"}', value: 1}], expr: *firing}
