# The JSON Schema of project files: see src/project/json_schema.h.
file(GLOB schema_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_SOURCE_DIR}/schema schema/*.json)
cupel_embed(JsonSchemaFiles ${CMAKE_SOURCE_DIR}/schema ${schema_files})
