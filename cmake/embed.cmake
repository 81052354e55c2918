# cupel_embed(FUNCTION BASE_DIR FILES...) puts files, named relative to BASE_DIR, in the program.
# They may be outputs of the build. C++ declares, in namespace cupel (see base/embedded_file.h):
#   std::vector<EmbeddedFile> FUNCTION();
function(cupel_embed function base_dir)
  set(assembly "")
  set(symbols "")
  set(entries "")
  set(paths "")
  set(index 0)
  foreach(file IN LISTS ARGN)
    set(symbol cupel_${function}_${index})
    list(APPEND paths "${base_dir}/${file}")
    string(APPEND assembly "${symbol}: .incbin \"${base_dir}/${file}\"\n${symbol}_end:\n")
    string(APPEND symbols "extern \"C\" [[gnu::visibility(\"hidden\")]] const char "
                          "${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "    {\"${file}\", {${symbol}, ${symbol}_end}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  set(source ${CMAKE_BINARY_DIR}/embedded/${function}.cc)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "base/embedded_file.h"
// ccache:disable, as it does not see the files that the assembler reads.
asm(R"(.pushsection .rodata
@assembly@.popsection)");
@symbols@
namespace cupel {
std::vector<EmbeddedFile> @function@() {
  return {
@entries@  };
}
}
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${paths}")
  target_sources(cupel_core PRIVATE ${source})
endfunction()
