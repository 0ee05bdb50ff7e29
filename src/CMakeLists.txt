function(find_files variable)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Never unloaded, since threads and exit handlers may still be inside it.
function(add_interface_library name)
  add_library(${name} SHARED ${ARGN})
  add_library(InfiniOP::${name} ALIAS ${name})
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PRIVATE infini_common)
  target_link_options(${name} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,defs LINKER:-z,nodelete)
  # A wheel cannot hold links, and a second copy of a library would have a second copy of its state.
  if(NOT SKBUILD)
    set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  endif()
endfunction()

find_files(common_sources common/*.cc)
add_library(infini_common STATIC ${common_sources})
target_include_directories(infini_common PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(infini_common PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

add_library(infini_simd INTERFACE)
target_link_libraries(infini_simd INTERFACE hwy::hwy)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(infini_simd INTERFACE -march=x86-64-$<IF:$<BOOL:${INFINI_CHECKING_BUILD}>,v3,v2>)
  target_compile_definitions(infini_simd INTERFACE
    HWY_DISABLE_PCLMUL_AES "HWY_DISABLED_TARGETS=((HWY_AVX3-1)|HWY_SSSE3)")
else()
  # Highway's NEON functions ask for this, and cannot be inlined without it. We use none of its instructions.
  target_compile_options(infini_simd INTERFACE -march=armv8-a+crypto)
endif()
if(INFINI_CHECKING_BUILD OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(infini_simd INTERFACE HWY_COMPILE_ONLY_STATIC)
endif()

find_files(runtime_sources infinirt/*.cc)
add_interface_library(infinirt ${runtime_sources})
compile_together(infinirt infini_common)

find_files(collective_sources infiniccl/*.cc)
list(FILTER collective_sources EXCLUDE REGEX "/cpu/")
add_interface_library(infiniccl ${collective_sources})
target_link_libraries(infiniccl PUBLIC infinirt)
compile_together(infiniccl)
if(INFINI_WITH_GLOO)
  target_sources(infiniccl PRIVATE infiniccl/cpu/backend.cc infiniccl/cpu/combine.cc infiniccl/cpu/mesh.cc)
  set_source_files_properties(infiniccl/cpu/combine.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_include_directories(infiniccl SYSTEM PRIVATE ${GLOO_INCLUDE_DIR})
  target_link_libraries(infiniccl PRIVATE ${GLOO_LIBRARY} infini_simd)
else()
  target_sources(infiniccl PRIVATE infiniccl/cpu/absent.cc)
endif()

find_files(SOURCES infiniop/*.cc)
find_files(FORMULAS infiniop/ops/*/formula.h infiniop/elementwise/formulas/operators/*.h)
find_files(DEVICE_CODE *.cuh *.h)
# Beside the cuda folders and the formulas, NVRTC reads the headers whose suffix says that devices share them.
list(FILTER DEVICE_CODE INCLUDE REGEX "/cuda/|(/formula|-device)\\.h$")

set(generated ${PROJECT_BINARY_DIR}/generated)
set(generated_files
  ${generated}/embedded_sources.cc
  ${generated}/infiniop/elementwise/formulas/all.inc ${generated}/infiniop/elementwise/formulas/list.h)
file(CONFIGURE OUTPUT ${generated}/lists.cmake
  CONTENT "set(FORMULAS @FORMULAS@)\nset(DEVICE_CODE @DEVICE_CODE@)\n")
add_custom_command(OUTPUT ${generated_files}
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -DOUT=${generated} -DLISTS=${generated}/lists.cmake
    -P ${PROJECT_SOURCE_DIR}/cmake/Gather.cmake
  DEPENDS ${DEVICE_CODE} ${generated}/lists.cmake ${PROJECT_SOURCE_DIR}/cmake/Gather.cmake
  COMMENT "Gathering formulas and device code")
add_custom_target(gathered DEPENDS ${generated_files})

# The unit tests link these objects too, to reach what the library hides.
add_library(infiniop_objects OBJECT ${SOURCES} ${generated_files})
target_include_directories(infiniop_objects PUBLIC ${generated})
target_include_directories(infiniop_objects SYSTEM PUBLIC ${XXHASH_INCLUDE_DIR})
target_link_libraries(infiniop_objects PUBLIC infini_common infinirt infini_simd ${SLEEF_LIBRARY} OpenMP::OpenMP_CXX)
# Formulas say where they fuse a multiplication and an addition, so that every loop rounds alike.
target_compile_options(infiniop_objects PRIVATE -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT INFINI_CHECKING_BUILD)
  # Interleaves the two vectors of a block. Otherwise long formulas are bound by latency.
  set_source_files_properties(infiniop/elementwise/map/cpu/kernels.cc infiniop/reduce/norm/cpu/row_kernels.cc
    PROPERTIES COMPILE_OPTIONS "-fschedule-insns;-fsched-pressure")
endif()
if(INFINI_WITH_ONEDNN)
  set_source_files_properties(infiniop/gemm/dense/cpu/onednn.cc infiniop/composite/conv/cpu/onednn.cc
    PROPERTIES COMPILE_DEFINITIONS INFINI_WITH_ONEDNN)
  target_include_directories(infiniop_objects SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
  target_link_libraries(infiniop_objects PUBLIC ${ONEDNN_LIBRARY})
endif()

# Most files are short and spend their time in the same headers, so each engine's are compiled together, and the
# operators' in a few groups. SIMD kernels include themselves once for each target, and stay apart.
compile_together(infiniop_objects)
set_target_properties(infiniop_objects PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS SOURCES)
  file(STRINGS ${source} includes_itself REGEX "foreach_target")
  string(REGEX REPLACE "^infiniop/|/(cpu|nvidia|plugin)/[^/]*$|/[^/]*$" "" group ${source})
  string(REPLACE / _ group ${group})
  if(INFINI_CHECKING_BUILD)
    if(group MATCHES "^ops")
      set(group ops)
    else()
      set(group engines)
    endif()
  elseif(source MATCHES "^infiniop/ops/(.)")
    string(FIND "abcdefghijklmnopqrstuvwxyz" ${CMAKE_MATCH_1} letter)
    math(EXPR group "${letter} / 4")
    set(group ops${group})
  endif()
  if(includes_itself AND CMAKE_BUILD_TYPE STREQUAL "Sanitize")
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS -O1) # The rest is faster to run than to optimise.
  elseif(NOT includes_itself)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    set_property(TARGET infiniop_objects APPEND PROPERTY INFINI_BATCHED_SOURCES ${CMAKE_CURRENT_SOURCE_DIR}/${source})
  endif()
endforeach()

add_interface_library(infiniop)
target_link_libraries(infiniop PUBLIC infinirt PRIVATE infiniop_objects)

# A C program cannot link a sanitized library.
if(NOT CMAKE_BUILD_TYPE STREQUAL "Sanitize" AND NOT SKBUILD)
  add_executable(infiniop-warm tools/warm.c)
  target_link_libraries(infiniop-warm PRIVATE infiniop)
  set_target_properties(infiniop-warm PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
endif()
