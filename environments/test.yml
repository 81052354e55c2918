# The test runner, the linters and PyIceberg.
name: cupel-test
channels: [conda-forge]
dependencies:
  - python =3.13
  - pyiceberg =0.11
  - pyarrow
  - sqlalchemy
  - psycopg2
  - python-duckdb =1.5.1
  - pytz
  - pytest
  - pytest-xdist
  - requests
  - playwright-python
  - boto3
  - jsonschema
  - pyyaml
  - openpyxl
  - ruff
  - mypy
  - shellcheck
  - clang-tools =22
  - clang-22
