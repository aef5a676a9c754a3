groups:
  - name: archscaler
    rules:
      - alert: ArchscalerHasNoLeader
        expr: absent(archscaler_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of archscaler is making plans, so no pool grows or shrinks.
      - alert: ArchscalerPaused
        expr: min by (namespace) (cluster_autoscaler_cluster_safe_to_autoscale and on (namespace, pod) archscaler_leader == 1) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Scaling is paused. The ConfigMap archscaler-status says why.
      - alert: ArchscalerConfigInvalid
        expr: min by (namespace) (archscaler_config_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The latest config is not in force. The ConfigMap archscaler-status says why.
      - alert: ArchscalerPodsHaveNoPlace
        expr: max by (namespace) (archscaler_unplaceable_pods) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: No pool can take {{ $value }} pending pods. Their events say why.
      - alert: ArchscalerPoolBackingOff
        # A backoff lapses between tries, which must not restart the clock.
        expr: max by (namespace, pool) (max_over_time(archscaler_pool_backoff[20m])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The machines of pool {{ $labels.pool }} keep failing. Its events say why.
      - alert: ArchscalerWritesFailing
        expr: sum by (namespace, action) (rate(archscaler_failed_writes_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Writes to the API server keep failing ({{ $labels.action }}). The log says why.
      - alert: ArchscalerPodsStayGated
        # A lookup holds a pod for a minute at most.
        expr: max by (namespace) (archscaler_oldest_gated_pod_age_seconds) > 180
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Pods cannot be scheduled, as their gate archscaler.io/image-inspection is not lifted. The log says why.
