foreach(name quickstart fill)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE infiniop m)
endforeach()

foreach(language c cc)
  add_executable(first_steps_${language} first_steps.${language})
  target_link_libraries(first_steps_${language} PRIVATE infiniop)
endforeach()

add_library(example_support STATIC support/tensor.cc support/program.cc support/safetensors.cc support/settings.cc)
target_include_directories(example_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(example_support PUBLIC infiniop infiniccl nlohmann_json::nlohmann_json)

add_executable(embeddings embeddings/main.cc embeddings/bert.cc)
target_link_libraries(embeddings PRIVATE example_support)

add_executable(llama llama/main.cc llama/config.cc llama/generation.cc llama/weights.cc llama/linear.cc llama/model.cc
  llama/network.cc llama/quantised.cc llama/rope.cc llama/sampler.cc llama/scheduler.cc llama/team.cc)
target_link_libraries(llama PRIVATE example_support)

foreach(name raw_kernel fused_expression)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE example_support)
endforeach()

add_executable(triton_layer_norm triton/launch.cc)
target_link_libraries(triton_layer_norm PRIVATE example_support)

add_subdirectory(plugin)

compile_together(example_support embeddings llama)
