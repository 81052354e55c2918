# src/cli/commands/NAME.cc defines NameCommand(); this lists them.
file(GLOB command_files CONFIGURE_DEPENDS src/cli/commands/*.cc)
set(declarations "")
set(calls "")
foreach(file IN LISTS command_files)
  get_filename_component(name ${file} NAME_WE)
  string(SUBSTRING ${name} 0 1 first)
  string(SUBSTRING ${name} 1 -1 rest)
  string(TOUPPER ${first} first)
  string(APPEND declarations "Command ${first}${rest}Command();\n")
  string(APPEND calls "${first}${rest}Command(), ")
endforeach()
file(CONFIGURE OUTPUT ${CMAKE_BINARY_DIR}/all_commands.cc @ONLY CONTENT [[
#include "cli/command.h"
namespace cupel::cli {
@declarations@
std::vector<Command> AllCommands() { return {@calls@}; }
}
]])
target_sources(cupel PRIVATE ${CMAKE_BINARY_DIR}/all_commands.cc)
