# It needs only the headers of an install: cmake -S examples/plugin -B FOLDER -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(ExamplePlugin LANGUAGES C)
if(NOT TARGET InfiniOP::infiniop)
  find_package(InfiniOP REQUIRED)
endif()

add_library(infiniop-example MODULE runtime.c kernels.c map.c elements.c)
target_include_directories(infiniop-example PRIVATE $<TARGET_PROPERTY:InfiniOP::infiniop,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(infiniop-example PRIVATE m)
target_compile_options(infiniop-example PRIVATE -O2 -ffp-contract=off)
set_target_properties(infiniop-example PROPERTIES
  C_STANDARD 11 C_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
