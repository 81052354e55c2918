description: Each version of a customer. A new login begins none.
from: bronze.customers
unique: {key: id, history: true, track: [name, tier], when_absent: delete}
columns:
  id: {description: The CRM's number, not_null: true, unique: true}
  tier: {description: The level of service, values: [basic, plus], then: quarantine}
tags: [crm]
