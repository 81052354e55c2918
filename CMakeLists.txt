cmake_minimum_required(VERSION 3.28)
project(cupel VERSION 0.2.0 LANGUAGES C CXX)

option(CUPEL_TESTS "Build the unit tests" ON)
option(CUPEL_PYTHON "Build the Python module, which needs nanobind" ON)
option(CUPEL_WEB "Bundle the web pages, which needs npm" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

add_library(cupel_settings INTERFACE)
target_include_directories(cupel_settings INTERFACE src include)
target_compile_options(cupel_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)
target_link_libraries(cupel_settings INTERFACE cupel_dependencies)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cc)
set(test_sources ${library_sources})
list(FILTER test_sources INCLUDE REGEX "_test\\.cc$")
list(FILTER library_sources EXCLUDE REGEX "_test\\.cc$")
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
list(FILTER cli_sources EXCLUDE REGEX "_test\\.cc$")
list(REMOVE_ITEM library_sources ${cli_sources})

# Everything but the command line.
add_library(cupel_core OBJECT ${library_sources})
target_link_libraries(cupel_core PUBLIC cupel_settings)
set_source_files_properties(src/base/version.cc PROPERTIES
  COMPILE_DEFINITIONS CUPEL_VERSION="${PROJECT_VERSION}")

add_executable(cupel ${cli_sources})
target_link_libraries(cupel PRIVATE cupel_core)
include(cmake/commands.cmake)

# Nearly every source reads these, and parsing them is most of the time that it takes to compile.
target_precompile_headers(cupel_core PRIVATE cmake/precompiled.h)
target_precompile_headers(cupel PRIVATE cmake/precompiled.h)

if(CUPEL_TESTS)
  find_package(GTest REQUIRED)
  add_executable(cupel_tests ${test_sources})
  target_link_libraries(cupel_tests PRIVATE cupel_core GTest::gtest_main)
  target_compile_options(cupel_tests PRIVATE -O0)
  target_precompile_headers(cupel_tests PRIVATE cmake/precompiled.h <gtest/gtest.h>)
endif()

file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()
include(cmake/install.cmake)
