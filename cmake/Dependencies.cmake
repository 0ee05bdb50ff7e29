# Each dependency is an installed package if there is one, and otherwise a pinned release that is fetched.
include(FetchContent)

# fetch(NAME URL TAG [OPTION=VALUE...]) builds a static dependency that is not installed with us.
function(fetch name url tag)
  message(STATUS "${name} is not installed; fetching ${tag}")
  set(BUILD_SHARED_LIBS OFF)
  foreach(setting IN LISTS ARGN)
    string(REPLACE "=" ";" setting ${setting})
    set(${setting} CACHE INTERNAL "")
  endforeach()
  # A SOURCE_SUBDIR that does not exist stops FetchContent from adding the project, and its install rules, itself.
  FetchContent_Declare(${name} GIT_REPOSITORY ${url} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  if(EXISTS ${${name}_SOURCE_DIR}/CMakeLists.txt)
    add_subdirectory(${${name}_SOURCE_DIR} ${${name}_BINARY_DIR} EXCLUDE_FROM_ALL)
  endif()
  file(GLOB licences ${${name}_SOURCE_DIR}/LICENSE*)
  set_property(GLOBAL APPEND PROPERTY INFINI_FETCHED_LICENCES ${licences})
  set(${name}_SOURCE_DIR ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

find_package(fmt 8 QUIET)
if(NOT fmt_FOUND)
  fetch(fmt https://github.com/fmtlib/fmt 10.2.1)
endif()

find_package(hwy 1.0.3 QUIET)
if(NOT hwy_FOUND)
  fetch(highway https://github.com/google/highway 1.2.0
    HWY_ENABLE_CONTRIB=OFF HWY_ENABLE_EXAMPLES=OFF HWY_ENABLE_INSTALL=OFF HWY_ENABLE_TESTS=OFF)
  add_library(hwy::hwy ALIAS hwy)
endif()

find_library(SLEEF_LIBRARY sleef)
if(NOT SLEEF_LIBRARY)
  fetch(sleef https://github.com/shibatch/sleef 3.6.1 SLEEF_BUILD_TESTS=OFF SLEEF_BUILD_GNUABI_LIBS=OFF)
  set(SLEEF_LIBRARY sleef)
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  fetch(xxhash https://github.com/Cyan4973/xxHash v0.8.2)
  set(XXHASH_INCLUDE_DIR ${xxhash_SOURCE_DIR})
endif()

# Never fetched: it takes longer to build than all the rest. Debian's CMake package would demand OpenCL's headers.
if(INFINI_WITH_ONEDNN)
  find_library(ONEDNN_LIBRARY dnnl)
  find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
  if(NOT ONEDNN_LIBRARY OR NOT ONEDNN_INCLUDE_DIR)
    message(STATUS "oneDNN is not installed; all CPU matrix products use our own kernels")
    set(INFINI_WITH_ONEDNN OFF)
  endif()
endif()

if(INFINI_BUILD_EXAMPLES)
  find_package(nlohmann_json 3 QUIET)
  if(NOT nlohmann_json_FOUND)
    fetch(json https://github.com/nlohmann/json v3.11.3)
  endif()
endif()

if(INFINI_BUILD_TESTS)
  find_package(GTest QUIET)
  if(NOT GTest_FOUND)
    fetch(googletest https://github.com/google/googletest v1.14.0)
  endif()
endif()
