# What builds the conda package.
name: cupel-package
channels: [conda-forge]
dependencies:
  - rattler-build
  - patchelf
  - git
