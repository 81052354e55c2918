# The public library, and the example program that uses it.
set(exports ${PROJECT_SOURCE_DIR}/src/api/exports.map)
add_library(cupel_library SHARED)
add_library(cupel::cupel ALIAS cupel_library)
target_link_libraries(cupel_library PRIVATE cupel_core)
target_include_directories(cupel_library PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(cupel_library PUBLIC cxx_std_20)
target_link_options(cupel_library PRIVATE LINKER:--version-script=${exports})
set_target_properties(cupel_library PROPERTIES
  OUTPUT_NAME cupel EXPORT_NAME cupel LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(CUPEL_TESTS)
  add_executable(cupel_embed examples/embed/main.cc)
  target_link_libraries(cupel_embed PRIVATE cupel::cupel)
endif()
