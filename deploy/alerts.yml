# Prometheus alert rules for atoll serve; docs/monitoring.md explains them.
groups:
  - name: atoll
    rules:
      - alert: AtollMapStale
        expr: atoll_map_stale == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Map {{ $labels.map }} serves old values, because its refreshes fail"

      - alert: AtollMapFailed
        expr: atoll_map_failed == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Map {{ $labels.map }} has no values to serve"

      # Against the actor's own past, since a blocklist that nearly always misses is healthy.
      # The last condition keeps an actor with few hits from alerting by chance.
      - alert: AtollHitRateFalling
        expr: |
          sum without (result) (rate(atoll_lookups_total{result="hit"}[10m]))
            / sum without (result) (rate(atoll_lookups_total[10m]))
          < 0.8 * sum without (result) (rate(atoll_lookups_total{result="hit"}[6h] offset 30m))
            / sum without (result) (rate(atoll_lookups_total[6h] offset 30m))
          and sum without (result) (rate(atoll_lookups_total{result="hit"}[6h] offset 30m)) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The hit rate of {{ $labels.actor }} has fallen to {{ $value | humanizePercentage }}"

      - alert: AtollRejections
        expr: rate(atoll_messages_rejected_total[5m]) / rate(atoll_messages_in_total[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.actor }} rejects {{ $value | humanizePercentage }} of its messages"

      - alert: AtollDisconnected
        expr: atoll_connection_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.actor }} cannot reach its other end"

      - alert: AtollRequestsRefused
        expr: |
          sum without (status) (rate(atoll_http_requests_total{route=~".* /api/.*", status=~"5.."}[5m]))
            / sum without (status) (rate(atoll_http_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.route }} is refused"

      - alert: AtollReloadFailed
        expr: atoll_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The last reload failed, so an older spec is running"
