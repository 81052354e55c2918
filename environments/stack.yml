# Real servers for tests and for ./dev stack.
name: cupel-stack
channels: [conda-forge]
dependencies:
  - trino-server =434
  - openjdk =17
  - minio-server
  - postgresql
  - seaweedfs
