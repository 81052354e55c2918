# What `cupel generate` and `cupel demo` carry: the generator's SQL and the taxi example.
cupel_embed(GeneratorFiles ${CMAKE_SOURCE_DIR}/src/cli/demo rides.sql taxi.sql)

set(example ${CMAKE_SOURCE_DIR}/examples/taxi)
set(patterns cupel.yml grants.sql README.md .gitignore
  bronze/* silver/* gold/* endpoints/* queries/* tests/*)
list(TRANSFORM patterns PREPEND ${example}/)
file(GLOB example_files CONFIGURE_DEPENDS RELATIVE ${example} ${patterns})
cupel_embed(DemoFiles ${example} ${example_files})
