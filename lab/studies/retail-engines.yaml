# Retail: with a real engine's watermark, is dropping gentler than a fixed wait says, and how much later do results come?
name: retail-engines
log:
  builtin: retail # or a copy of it, with --log
  entity: Customer ID
  event_time: InvoiceDate
  unit: Invoice
  where: row < 525461 || row > 547983 # 1-9 December 2010 is in both sheets of the workbook
  derive:
    amount: Quantity * Price
    returned: Invoice startsWith "C"
features:
  recency: {agg: since_last, in: 1d}
  frequency: {agg: distinct, of: Invoice, where: not returned}
  money: {agg: sum, of: amount, round: 3}
  return_share: {agg: mean, of: returned}
  tenure: {agg: since_first, in: 1d}
  products: {agg: distinct, of: StockCode, where: not returned}
label: {where: not returned, within: 30d}
model: {kind: boosted}
metric: average_precision
schedules:
  midnight:
    train: {from: 2010-03-01, to: 2011-03-01, every: 1mo}
    test: {from: 2011-07-01, to: 2011-11-01, every: 1mo}
delays:
  heavy:
    mixture:
      - {share: 0.8, exponential: {mean: 2m}}
      - {share: 0.2, lognormal: {median: 6h, sigma: 2.5}}
policies: [dropped, {kind: flink, interval: 0}, {kind: spark, trigger: 10s}, kafka]
window: 1d
watermarks: [0, 15m, 1h, 6h, 24h, 48h]
