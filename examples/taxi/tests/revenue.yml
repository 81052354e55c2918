description: Tolls are not revenue, and a trip belongs to the day of its pickup.
given:
  silver.trips:
    - {vendor_id: 1, pickup_at: 2025-06-10 08:00:00, total: 30.00, tolls: 6.50}
    - {vendor_id: 1, pickup_at: 2025-06-10 23:59:00, total: 10.00, tolls: 0.00}
    - {vendor_id: 1, pickup_at: 2025-06-11 00:01:00, total: 12.00, tolls: 0.00}
expect:
  gold.revenue_by_vendor:
    - {pickup_date: 2025-06-10, vendor_id: 1, trips: 2, revenue: 33.50}
    - {pickup_date: 2025-06-11, vendor_id: 1, trips: 1, revenue: 12.00}
