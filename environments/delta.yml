# delta-rs and Polars, which need an older Python than PyIceberg does.
name: cupel-delta
channels: [conda-forge]
dependencies:
  - python =3.12
  - deltalake =1.5
  - pyarrow
  - polars
