# The project that `cupel init` writes when it is given no files.
set(template ${CMAKE_SOURCE_DIR}/src/cli/init/template)
file(GLOB_RECURSE template_files CONFIGURE_DEPENDS RELATIVE ${template} ${template}/*)
cupel_embed(TemplateFiles ${template} ${template_files})
