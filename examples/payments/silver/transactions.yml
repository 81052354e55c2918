description: Payments that passed the rules, each once.
from: bronze.events
# A member of the payload reads as text. A cast that fails, as of "abc", quarantines its row.
select: |
  source,
  source_id AS transaction_id,
  payload.customer_id AS customer_id,
  round(payload.amount::DECIMAL(18, 6) * 100)::BIGINT AS amount_cents,
  upper(payload.currency) AS currency,
  coalesce(payload.occurred_at::TIMESTAMPTZ, ingested_at) AS occurred_at,
  ingested_at
unique:
  key: [source, transaction_id]
rules:
  - {name: no_customer, when: customer_id IS NULL, then: quarantine}
  - {name: no_amount, when: amount_cents IS NULL, then: quarantine}
  - {name: negative_amount, when: amount_cents < 0, then: quarantine}
  - {name: no_currency, when: currency IS NULL, then: quarantine}
