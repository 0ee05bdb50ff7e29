find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_core STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE infiniop infini_common)
compile_together(_core)

# The build tree's python folder can be imported from, and follows edits of the Python files.
set(package ${CMAKE_CURRENT_BINARY_DIR}/infiniop)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH "$ORIGIN/lib")
file(MAKE_DIRECTORY ${package}/_compile)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/infiniop infiniop/*.py)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/infiniop/${module} ${package}/${module} SYMBOLIC)
endforeach()
# What an install would record, by which torch.compile finds the back end.
file(WRITE ${package}.egg-info/PKG-INFO "Metadata-Version: 2.1\nName: infiniop\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${package}.egg-info/entry_points.txt "[torch_dynamo_backends]\ninfiniop = infiniop._compile.backend:backend\n")
set(dtypes ${PROJECT_SOURCE_DIR}/docs/dtypes.md) # For `infiniop info`.
file(CREATE_LINK ${dtypes} ${package}/dtypes.md SYMBOLIC)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION .)
  install(FILES ${dtypes} DESTINATION .)
  # The licences of all that is compiled in, and of the libraries that auditwheel will add.
  install(CODE "set(libraries $<TARGET_FILE:infiniop> $<TARGET_FILE:infiniccl>)")
  get_property(fetched GLOBAL PROPERTY INFINI_FETCHED_LICENCES)
  foreach(licence IN LISTS fetched)
    cmake_path(GET licence PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    install(FILES ${licence} DESTINATION licenses/${folder})
  endforeach()
  if(NOT xxhash_SOURCE_DIR)
    install(CODE "set(headers ${XXHASH_INCLUDE_DIR}/xxhash.h)")
  endif()
  file(GLOB_RECURSE licence ${nanobind_ROOT}/../../nanobind-*.dist-info/LICENSE)
  install(FILES ${licence} DESTINATION licenses/nanobind)
  # nanobind compiles in this hash map, whose licence stands only at the top of its header.
  install(FILES ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_growth_policy.h DESTINATION licenses/nanobind)
  install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/InstallLicences.cmake)
endif()
