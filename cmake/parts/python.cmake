# cupel._native, for the stable ABI of Python 3.12 and later. packaging/bundle.py makes the wheel.
if(NOT CUPEL_PYTHON)
  return()
endif()

set(Python_FIND_STRATEGY LOCATION)
find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module Development.SABIModule)
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)
nanobind_add_module(cupel_python STABLE_ABI NB_STATIC NB_SUPPRESS_WARNINGS python/native.cc)
target_link_libraries(cupel_python PRIVATE cupel::cupel)
target_compile_definitions(cupel_python PRIVATE CUPEL_VERSION="${PROJECT_VERSION}")
set_target_properties(cupel_python PROPERTIES OUTPUT_NAME _native)
