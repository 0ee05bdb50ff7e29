add_executable(unit_tests disk_cache_test.cc layout_test.cc quota_test.cc tiling_test.cc)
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

# Under the real driver's soname, in a folder that only its own test searches.
add_library(fake_driver SHARED fake_driver.cc fake_driver_defaults.cc)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-driver)
target_include_directories(fake_driver PUBLIC ${PROJECT_SOURCE_DIR}/src)

add_executable(two_gpus_test two_gpus_test.cc)
target_link_libraries(two_gpus_test PRIVATE fake_driver infiniop GTest::gtest_main)
