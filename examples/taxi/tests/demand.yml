description: The week starts on Monday, and a trip from an unlisted zone still counts.
given:
  silver.zones:
    - {zone_id: 161, zone: Midtown Center, borough: Manhattan}
  silver.trips:
    - {pickup_at: 2025-06-09 00:30:00, pickup_zone_id: 161}
    - {pickup_at: 2025-06-15 23:30:00, pickup_zone_id: 999}
expect:
  gold.zone_demand:
    - {hour_of_week: 0, weekday_hour: "Mon 00:00", zone: Midtown Center, pickups: 1}
    - {hour_of_week: 167, weekday_hour: "Sun 23:00", zone: null, pickups: 1}
