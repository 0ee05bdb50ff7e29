add_executable(unit_tests builder_test.cc contention_test.cc disk_cache_test.cc footprint_test.cc layout_test.cc
  loader_test.cc quota_test.cc tiling_test.cc)
target_link_libraries(unit_tests PRIVATE infiniop_objects GTest::gtest_main)

find_path(CUDA_HEADERS cublasLt.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_HEADERS)
  target_sources(unit_tests PRIVATE vendor_declarations_test.cc)
  target_include_directories(unit_tests SYSTEM PRIVATE ${CUDA_HEADERS})
  find_path(CUDNN_HEADERS cudnn_graph.h HINTS ${CUDA_HEADERS})
  if(CUDNN_HEADERS)
    target_include_directories(unit_tests SYSTEM PRIVATE ${CUDNN_HEADERS})
  endif()
endif()

compile_together(unit_tests)
set_source_files_properties(vendor_declarations_test.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(endurance_test endurance_test.cc)
target_link_libraries(endurance_test PRIVATE infiniop GTest::gtest_main)

# The same under TSan, for `make sanitize`. What threads share is compiled again, and the rest is linked as it is.
if(NOT INFINI_CHECKING_BUILD)
  get_target_property(shared infiniop_objects INFINI_BATCHED_SOURCES)
  set(engines "core|devices|elementwise|gemm.dense|reduce")
  list(FILTER shared INCLUDE REGEX "/infiniop/(${engines})/")
  file(GLOB_RECURSE common ${PROJECT_SOURCE_DIR}/src/common/*.cc)
  file(GLOB_RECURSE runtime ${PROJECT_SOURCE_DIR}/src/infinirt/*.cc)
  add_executable(races_test EXCLUDE_FROM_ALL endurance_test.cc ${shared} ${common} ${runtime}
    "$<FILTER:$<TARGET_OBJECTS:infiniop_objects>,EXCLUDE,/unity_(${engines})_|/dense/cpu/onednn>")
  # Through an interface, so that the objects' settings come without all the objects.
  add_library(infiniop_settings INTERFACE)
  target_link_libraries(infiniop_settings INTERFACE infiniop_objects)
  target_link_libraries(races_test PRIVATE infiniop_settings GTest::gtest_main)
  target_compile_definitions(races_test PRIVATE $<$<BOOL:${INFINI_WITH_ONEDNN}>:INFINI_WITH_ONEDNN>)
  target_include_directories(races_test SYSTEM PRIVATE $<$<BOOL:${INFINI_WITH_ONEDNN}>:${ONEDNN_INCLUDE_DIR}>)
  target_compile_options(races_test PRIVATE -fsanitize=thread -O1 -g1)
  target_link_options(races_test PRIVATE -fsanitize=thread)
  compile_together(races_test)
  set_source_files_properties(endurance_test.cc ${runtime} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

add_library(recording_device MODULE recording_device.cc)
target_link_libraries(recording_device PRIVATE infiniop_objects)

add_library(failing_new MODULE failing_new.cc)
set_target_properties(failing_new PROPERTIES CXX_VISIBILITY_PRESET default)

# Under the real driver's soname, in a folder that only its own test searches.
add_library(fake_driver SHARED fake_driver.cc fake_driver_defaults.cc)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-driver)
target_include_directories(fake_driver PUBLIC ${PROJECT_SOURCE_DIR}/src)

add_executable(two_gpus_test two_gpus_test.cc)
target_link_libraries(two_gpus_test PRIVATE fake_driver infiniop GTest::gtest_main)
