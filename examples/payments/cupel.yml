name: payments
description: Billing events, from a stream to revenue by currency.
alerts:
  webhook: ${env.ALERT_WEBHOOK:-}
  quarantine_rate: 5%
