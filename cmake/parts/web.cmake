# The web pages: web/ bundled by esbuild, with packages that npm installs in the build folder.
set(web_source ${CMAKE_SOURCE_DIR}/web)
set(web_build ${CMAKE_BINARY_DIR}/web)
if(NOT CUPEL_WEB)
  cupel_embed(PageFiles ${web_build})
  return()
endif()

find_program(NPM npm REQUIRED)
file(MAKE_DIRECTORY ${web_build})
set(manifests ${web_source}/package.json ${web_source}/package-lock.json ${web_source}/.npmrc)
add_custom_command(
  OUTPUT ${web_build}/installed
  COMMAND ${CMAKE_COMMAND} -E copy ${manifests} .
  COMMAND ${NPM} ci --omit=dev --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed
  DEPENDS ${manifests}
  WORKING_DIRECTORY ${web_build}
  COMMENT "Installing the packages of the web pages"
  VERBATIM)

file(GLOB_RECURSE web_files CONFIGURE_DEPENDS ${web_source}/src/*)
add_custom_command(
  OUTPUT ${web_build}/pages.js ${web_build}/pages.css ${web_build}/icon.svg
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${web_build}/node_modules
    node_modules/.bin/esbuild ${web_source}/src/main.tsx --outfile=pages.js
    --bundle --minify --target=es2022 --log-level=warning
  COMMAND ${CMAKE_COMMAND} -E copy ${web_source}/src/icon.svg .
  DEPENDS ${web_build}/installed ${web_files} ${web_source}/tsconfig.json
  WORKING_DIRECTORY ${web_build}
  COMMENT "Bundling the web pages"
  VERBATIM)
cupel_embed(PageFiles ${web_build} pages.js pages.css icon.svg)
