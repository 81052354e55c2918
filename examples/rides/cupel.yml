name: rides
description: High-volume for-hire rides in New York, flagged in silver and summed by day in gold.

vars:
  landing: landing  # the folder of the monthly files
