add_library(bench_copy MODULE plain_copy.cc)
target_link_libraries(bench_copy PRIVATE OpenMP::OpenMP_CXX)

add_executable(overheads overheads.cc)
target_link_libraries(overheads PRIVATE example_support infini_common)
