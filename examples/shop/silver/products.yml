from: bronze.products
renamed_from: articles
columns:
  sku: {description: The product's code, unique: true}
