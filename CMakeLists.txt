cmake_minimum_required(VERSION 3.22)

file(STRINGS include/infiniop/version.h version REGEX "^#define INFINIOP_VERSION_[A-Z]+ [0-9]+$")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/infiniop/version.h)
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(InfiniOP VERSION ${version} LANGUAGES C CXX)

option(INFINI_WITH_ONEDNN "Use oneDNN for large CPU matrix products, if it is installed" ON)
option(INFINI_WITH_GLOO "Use Gloo for collectives on the CPU, if it is installed" ON)
option(INFINI_WITH_OPENCL "Build the plug-in for OpenCL devices" ON)
option(INFINI_BUILD_EXAMPLES "Build the examples and the benchmark's C++ part" ${PROJECT_IS_TOP_LEVEL})
option(INFINI_BUILD_PYTHON "Build the Python package; needs nanobind" OFF)
option(INFINI_BUILD_TESTS "Build the unit tests" OFF)
option(INFINI_UNITY_BUILD "Compile related files together, which makes a clean build much faster" ON)
option(INFINI_CHECKING_BUILD "For linters and sanitizers: AVX2 alone, and the largest batches" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG") # The hot loops are explicit SIMD; -O3 only slows the build.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, every checkout and preset shares its objects. So does pip, whose Python may set a locale.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_SLOPPINESS=locale ${CCACHE})
endif()

include(cmake/Dependencies.cmake)

# The build tree has the layout of an install.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:Clang>:-Wno-missing-braces>)

function(compile_together)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ${INFINI_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

add_subdirectory(src)
if(INFINI_WITH_OPENCL)
  add_subdirectory(src/opencl)
endif()
if(INFINI_BUILD_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(INFINI_BUILD_TESTS)
  add_subdirectory(test/unit)
endif()
if(INFINI_BUILD_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/Install.cmake)
