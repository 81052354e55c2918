from: bronze.customers
select: customer_id, name, segment, region, country, change_number
unique:
  key: [customer_id]
  order_by: [change_number]
  delete_when: operation = 'D'
write_mode: merge-on-read
