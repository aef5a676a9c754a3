rule_files: [../chart/archscaler/files/alerts.yaml]
tests:
  - name: a healthy leader and its follower, beside a paused stock autoscaler
    interval: 1m
    input_series:
      - {series: 'archscaler_leader{namespace="n", pod="a"}', values: 1+0x90}
      - {series: 'archscaler_leader{namespace="n", pod="b"}', values: 0+0x90}
      - {series: 'archscaler_config_valid{namespace="n", pod="a"}', values: 1+0x90}
      - {series: 'archscaler_unplaceable_pods{namespace="n", pod="a"}', values: 3+0x10 0+0x80}
      - {series: 'archscaler_pool_backoff{namespace="n", pod="a", pool="arm"}', values: 1+0x5 0+0x85}
      - {series: 'archscaler_failed_writes_total{namespace="n", pod="a", action="taint"}', values: 0 1+0x89}
      - {series: 'archscaler_oldest_gated_pod_age_seconds{namespace="n", pod="a"}', values: 0 15+0x89}
      - {series: 'cluster_autoscaler_cluster_safe_to_autoscale{namespace="n", pod="a"}', values: 1+0x90}
      - {series: 'cluster_autoscaler_cluster_safe_to_autoscale{namespace="n", pod="stock"}', values: 0+0x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: []}
  - name: a leader in trouble
    interval: 1m
    input_series:
      - {series: 'archscaler_leader{namespace="n", pod="a"}', values: 1+0x70 0+0x20}
      - {series: 'archscaler_config_valid{namespace="n", pod="a"}', values: 0+0x70}
      - {series: 'archscaler_unplaceable_pods{namespace="n", pod="a"}', values: 3+0x70}
      - {series: 'archscaler_pool_backoff{namespace="n", pod="a", pool="arm"}', values: 1+0x20 0+0x15 1+0x40}
      - {series: 'archscaler_failed_writes_total{namespace="n", pod="a", action="taint"}', values: 0+1x70}
      - {series: 'archscaler_oldest_gated_pod_age_seconds{namespace="n", pod="a"}', values: 0+60x70}
      - {series: 'cluster_autoscaler_cluster_safe_to_autoscale{namespace="n", pod="a"}', values: 0+0x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="ArchscalerPaused"}', value: 1}
          - {labels: '{alertname="ArchscalerConfigInvalid"}', value: 1}
          - {labels: '{alertname="ArchscalerPodsHaveNoPlace"}', value: 1}
          - {labels: '{alertname="ArchscalerPoolBackingOff"}', value: 1}
          - {labels: '{alertname="ArchscalerWritesFailing"}', value: 1}
          - {labels: '{alertname="ArchscalerPodsStayGated"}', value: 1}
      - expr: count(ALERTS{alertname="ArchscalerHasNoLeader", alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{}', value: 1}]
