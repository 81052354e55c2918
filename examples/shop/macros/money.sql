-- A discount is a fraction, and most items have none.
CREATE MACRO net(gross, discount) AS (gross * (1 - coalesce(discount, 0)))::DECIMAL(12, 2);
