name: taxi
description: New York taxi trips, from the monthly files to three questions.

vars:
  service: yellow                         # or green
  landing: landing                        # the folder of the monthly files
  zones: ${landing}/taxi_zone_lookup.csv

alerts:
  webhook: ${env.TAXI_WEBHOOK:-}          # unset, alerts show on the web pages only
  quarantine_rate: 10%

cost:                                     # example rates: put in your own
  per_hour: 0.10
  per_gb_month: 0.023
  budget: 5
