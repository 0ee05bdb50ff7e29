add_executable(quickstart quickstart.c)
target_link_libraries(quickstart PRIVATE infiniop m)

add_library(example_support STATIC support/tensor.cc support/program.cc support/safetensors.cc)
target_include_directories(example_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(example_support PUBLIC infiniop nlohmann_json::nlohmann_json)

add_executable(embeddings embeddings/main.cc embeddings/bert.cc)
target_link_libraries(embeddings PRIVATE example_support)
