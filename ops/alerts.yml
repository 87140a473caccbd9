# Written by scripts/write-ops.mjs.
groups:
  - name: tracespec
    rules:
      - alert: ToolErrorRateHigh
        expr: sum by (tool_name) (rate(agent_tool_call_errors_total[5m])) / sum by (tool_name) (rate(agent_tool_calls_total[5m])) > 0.1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: Over 10% of the calls of {{ $labels.tool_name }} fail
          description: '{{ $value | humanizePercentage }} failed in the last 5m.'
      - alert: ToolLatencyHigh
        expr: histogram_quantile(0.95, sum by (tool_name, le) (rate(agent_tool_call_latency_seconds_bucket[5m]))) > 5
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: The p95 of {{ $labels.tool_name }} is over 5 s
          description: It was {{ $value | humanizeDuration }} in the last 5m.
      - alert: WriteToolUnexpectedCallSpike
        expr: sum by (tool_name) (rate(agent_tool_calls_total{tool_name=~"(delete|update|create)_.*"}[1m])) > 10
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: '{{ $labels.tool_name }} is called over 10 times a second'
          description: It had {{ $value | humanize }} calls a second in the last 1m.
      - alert: AgentRuleViolated
        expr: sum by (rule) (increase(agent_rule_violations_total[5m])) > 0
        labels:
          severity: critical
        annotations:
          summary: 'An agent broke the rule: {{ $labels.rule }}'
          description: Look for rule_violated events in the last 5m of the logs.
