# A plug-in like any vendor's: it sees the public headers alone, and links with neither our libraries nor OpenCL's.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.cl)
add_custom_command(OUTPUT kernel_sources.h
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/kernels -P ${CMAKE_CURRENT_SOURCE_DIR}/Embed.cmake
  DEPENDS ${kernels} Embed.cmake
  COMMENT "Gathering OpenCL kernels")
add_custom_target(gathered_opencl DEPENDS kernel_sources.h)
add_dependencies(gathered gathered_opencl)

add_library(infiniop-opencl MODULE ${sources})
add_dependencies(infiniop-opencl gathered_opencl)
target_include_directories(infiniop-opencl PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(infiniop-opencl SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(infiniop-opencl PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(infiniop-opencl PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/../exports.map LINKER:-z,defs LINKER:-z,nodelete)
# Otherwise CMake pads the search path with empty entries, which stand for the working directory.
set_target_properties(infiniop-opencl PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
compile_together(infiniop-opencl)
