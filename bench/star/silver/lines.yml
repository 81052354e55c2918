from: bronze.lines
select: line_id, order_id, product_id, quantity, unit_price, discount, change_number
unique:
  key: [line_id]
  order_by: [change_number]
  delete_when: operation = 'D'
write_mode: merge-on-read
