# Run with: promtool test rules deploy/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a lasting fault alerts, and a brief one does not
    interval: 1m
    input_series:
      - {series: 'atoll_map_stale{map="Lasting"}', values: 1x20}
      - {series: 'atoll_map_stale{map="Brief"}', values: 0x14 1x5}
      - {series: 'atoll_map_failed{map="Broken"}', values: 1x20}
      - {series: 'atoll_map_failed{map="Lasting"}', values: 0x20}
      - {series: 'atoll_connection_up{actor="down"}', values: 0x20}
      - {series: 'atoll_connection_up{actor="back"}', values: 0x14 1x5}
      - {series: atoll_reload_failed, values: 0x10 1x9}
    alert_rule_test:
      - alertname: AtollMapStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, map: Lasting}
            exp_annotations: {summary: "Map Lasting serves old values, because its refreshes fail"}
      - alertname: AtollMapFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, map: Broken}
            exp_annotations: {summary: Map Broken has no values to serve}
      - alertname: AtollDisconnected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, actor: down}
            exp_annotations: {summary: down cannot reach its other end}
      - {alertname: AtollReloadFailed, eval_time: 10m}
      - alertname: AtollReloadFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The last reload failed, so an older spec is running"}

  - name: a hit rate that falls alerts, and one that is always low or rests on few hits does not
    interval: 1m
    input_series:
      - {series: 'atoll_lookups_total{actor="falling", result="hit"}', values: 0+900x420 378500+500x40}
      - {series: 'atoll_lookups_total{actor="falling", result="miss"}', values: 0+100x420 42500+500x40}
      - {series: 'atoll_lookups_total{actor="blocklist", result="hit"}', values: 0+60x460}
      - {series: 'atoll_lookups_total{actor="blocklist", result="miss"}', values: 0+6000x460}
      - {series: 'atoll_lookups_total{actor="quiet", result="hit"}', values: 0+1x420 420x40}
      - {series: 'atoll_lookups_total{actor="quiet", result="miss"}', values: 0+1x460}
    alert_rule_test:
      - {alertname: AtollHitRateFalling, eval_time: 420m}
      - alertname: AtollHitRateFalling
        eval_time: 450m
        exp_alerts:
          - exp_labels: {severity: warning, actor: falling}
            exp_annotations: {summary: The hit rate of falling has fallen to 50%}

  - name: rejections and refusals alert by their share
    interval: 1m
    input_series:
      - {series: 'atoll_messages_in_total{actor="many"}', values: 0+1000x20}
      - {series: 'atoll_messages_rejected_total{actor="many"}', values: 0+50x20}
      - {series: 'atoll_messages_in_total{actor="few"}', values: 0+1000x20}
      - {series: 'atoll_messages_rejected_total{actor="few"}', values: 0+1x20}
      - {series: 'atoll_http_requests_total{route="POST /api/actors/{name}/trigger", status="200"}', values: 0+75x20}
      - {series: 'atoll_http_requests_total{route="POST /api/actors/{name}/trigger", status="503"}', values: 0+25x20}
      - {series: 'atoll_http_requests_total{route="GET /readyz", status="503"}', values: 0+6x20}
    alert_rule_test:
      - alertname: AtollRejections
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, actor: many}
            exp_annotations: {summary: many rejects 5% of its messages}
      - alertname: AtollRequestsRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, route: "POST /api/actors/{name}/trigger"}
            exp_annotations: {summary: "25% of POST /api/actors/{name}/trigger is refused"}
