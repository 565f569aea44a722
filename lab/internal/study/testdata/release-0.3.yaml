# The keys that release 0.3 added.
sources:
  payments: {path: payments.csv, entity: card, event_time: at, arrival_time: arrived, partition: part, event_time_zone: Europe/Berlin}
  logins: {path: logins.csv, entity: card, event_time: at, arrival_time: arrived, policy: kept}
features:
  place: {source: logins, agg: last, of: latitude, nulls: keep}
  spent: {source: payments, agg: sum, of: amount, over: 1h}
label: {column: fraud}
metric: {kind: recall, threshold: {alert_rate: 1%}, weight: amount}
schedules:
  live:
    train: {from: 2026-03-01, to: 2026-03-07}
    test: {at: arrivals, from: 2026-03-08, to: 2026-03-15}
policies:
  - {kind: flink, parallelism: 4, watermark_at: after, down: "2026-03-08T14:00/20m", record_bytes: 200, read_rate: 5000}
  - {kind: kafka, tasks: 6}
  - {kind: kafka, name: keyed, group_by_key: true}
  - {kind: spark, max_offsets: 10000, cold_start: true}
window: 1m
watermarks: [0, 1m]
remedies: [retrain, rethreshold]
budget: {max_flips: 1%, max_alerts: 2%}
