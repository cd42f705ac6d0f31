# Example rules for Prometheus. docs/operations.md says what to do about each.
groups:
  - name: lumenhook
    rules:
      - alert: LumenhookWatcherStopped
        expr: max(lumenhook_watchers_stopped) > 0
        for: 1m
        labels: { severity: page }
        annotations: { summary: "A watcher has stopped, and needs an operator. /ready says why." }
      - alert: LumenhookNotReady
        expr: max(lumenhook_ready) == 0 or absent(lumenhook_ready)
        for: 3m
        labels: { severity: page }
        annotations: { summary: "Payments are not being seen: the source, the database or the service is down or behind." }
      - alert: LumenhookDeliveriesWaiting
        expr: max(lumenhook_oldest_due_delivery_age_seconds) > 900
        for: 5m
        labels: { severity: ticket }
        annotations: { summary: "Webhooks have been due for a quarter of an hour. An endpoint is down or slow." }
      - alert: LumenhookDeliveriesFailed
        expr: sum(increase(lumenhook_deliveries_failed_total[1h])) > 0
        labels: { severity: ticket }
        annotations: { summary: "Webhooks have failed for good, and wait to be redelivered." }
      - alert: LumenhookDeliveriesRetrying
        expr: max(lumenhook_deliveries_retrying) > 0
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "An endpoint has refused webhooks for a quarter of an hour. Its console says why." }
      - alert: LumenhookEndpointGone
        expr: max(lumenhook_endpoints_gone) > 0
        labels: { severity: ticket }
        annotations: { summary: "An endpoint answered 410, and its webhooks are held until it gets a new URL or is resumed." }
      - alert: LumenhookUnreadableRecords
        expr: sum(increase(lumenhook_transfers_total{outcome=~"unreadable|found_late"}[1h])) > 0
        labels: { severity: ticket }
        annotations: { summary: "Money arrived that could not be read in time. Upgrade if need be, and rescan." }
      - alert: LumenhookDispute
        expr: max(lumenhook_disputes) > 0
        for: 2m
        labels: { severity: page }
        annotations: { summary: "The providers disagree on money. Run lumenhook dispute." }
      - alert: LumenhookOneProvidersWord
        expr: delta(lumenhook_unconfirmed_operations[30m]) > 0
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "Payments are credited on one provider's word, since the other is down or behind." }
      - alert: LumenhookUnexplainedMoney
        expr: max(lumenhook_unexplained_differences) > 0
        for: 15m
        labels: { severity: ticket }
        annotations: { summary: "A balance differs from the books. A provider may have left a payment out; run audit." }
