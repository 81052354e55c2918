description: The whole CRM, dumped once a day.
from: data/crm/customers_*.csv
snapshot:
  as_of: |
    regexp_extract(_source_file, '\d{4}-\d\d-\d\d')::DATE
tags: [crm]
