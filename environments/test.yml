# The test runner, the linters, PyIceberg and the other clients.
name: cupel-test
channels: [conda-forge]
dependencies:
  - python =3.13
  - pyiceberg =0.11
  - pyarrow
  - sqlalchemy
  - psycopg2
  - psycopg
  - pyodbc
  - psqlodbc
  - pandas
  - polars
  - python-confluent-kafka
  - moto
  - flask
  - flask-cors
  - python-duckdb =1.5.1
  - pytz
  - pytest
  - pytest-xdist
  - requests
  - playwright-python
  - boto3
  - jsonschema
  - pyyaml
  - types-pyyaml
  - openpyxl
  - ruff
  - mypy
  - shellcheck
  - clang-tools =22
  - clang-22
