from: bronze.products
select: product_id, name, category, brand, unit_cost, change_number
unique:
  key: [product_id]
  order_by: [change_number]
  delete_when: operation = 'D'
write_mode: merge-on-read
