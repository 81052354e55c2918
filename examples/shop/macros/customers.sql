CREATE MACRO customers_on(moment) AS TABLE
  FROM silver.customers
  WHERE _valid_from <= moment AND (_valid_to IS NULL OR _valid_to > moment);
