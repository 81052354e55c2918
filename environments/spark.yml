# PySpark, a peer in ./dev bench.
name: cupel-spark
channels: [conda-forge]
dependencies:
  - python =3.12
  - pyspark =4
  - openjdk =17
