from: bronze.orders
select: order_id, customer_id, ordered_at, status, channel, shipping, change_number
unique:
  key: [order_id]
  order_by: [change_number]
  delete_when: operation = 'D'
write_mode: merge-on-read
