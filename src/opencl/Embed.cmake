# Writes kernel_sources.h, with the text of each FOLDER/NAME.cl as sources::NAME.
file(GLOB files ${FOLDER}/*.cl)
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  file(READ ${file} text)
  string(APPEND constants "inline constexpr char ${name}[] = R\"embedded(${text})embedded\";\n")
endforeach()
file(WRITE kernel_sources.h "#pragma once\nnamespace infini::opencl::sources {\n${constants}}\n")
