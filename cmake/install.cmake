# What `cmake --install` puts in place: the program, the library with find_package(cupel), the JSON
# Schema of project files, and the licences.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The libraries are those of the environment that it was built in, or else of the prefix itself.
get_filename_component(environment_libraries ${DUCKDB_LIBRARY} DIRECTORY)
set_target_properties(cupel cupel_library PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib;${environment_libraries}")
target_include_directories(cupel_library PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

install(TARGETS cupel)
install(TARGETS cupel_library EXPORT cupel)
install(DIRECTORY include/cupel TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cupel)
install(EXPORT cupel NAMESPACE cupel:: FILE cupelConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(cupelConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_BINARY_DIR}/cupelConfigVersion.cmake DESTINATION ${package_folder})

install(DIRECTORY schema DESTINATION ${CMAKE_INSTALL_DATADIR}/cupel)
install(FILES LICENSE NOTICE TYPE DOC)
install(DIRECTORY packaging/licenses TYPE DOC)
