# delta-rs for benchmarks. conda-forge's builds of 1.4 and 1.5 are not optimised, and this one is.
name: cupel-delta-bench
channels: [conda-forge]
dependencies:
  - python =3.11
  - deltalake =0.18.2
  - pyarrow
  - polars
