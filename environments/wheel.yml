# What builds the wheel and the tarball.
name: cupel-wheel
channels: [conda-forge]
dependencies:
  - python =3.12
  - pyelftools
  - wheel
  - auditwheel
  - patchelf
