-- How much do riders tip? Cash tips are not recorded.
SELECT
  payment,
  round(sum(tips) / sum(trips), 2) AS average_tip,
  round(100 * sum(tips) / sum(fares), 1) AS percent_of_fares
FROM gold.tips_by_payment
WHERE payment <> 'other'
GROUP BY payment
ORDER BY payment;
