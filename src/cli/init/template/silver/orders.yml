# Silver holds the rows that pass these rules. `cupel ledger` accounts for the others.

from: bronze.orders
select: |
  order_id,
  ordered_on,
  product,
  amount::DECIMAL(12, 2) AS amount
unique:
  key: [order_id]
  keep: first  # With `last`, a later row replaces an earlier one.
rules:
  # `then` is one of quarantine, drop, flag, fix and fail.
  - {name: negative_amount, when: amount < 0, then: quarantine}
  - {name: missing_product, when: product IS NULL, then: flag}
