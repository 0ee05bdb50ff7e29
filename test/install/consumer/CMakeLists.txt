cmake_minimum_required(VERSION 3.22)
project(Consumer LANGUAGES C CXX)

find_package(InfiniOP 0.1 REQUIRED)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

add_executable(from_c ${EXAMPLES}/first_steps.c)
target_link_libraries(from_c PRIVATE InfiniOP::infiniop)
add_executable(from_cpp ${EXAMPLES}/first_steps.cc)
target_link_libraries(from_cpp PRIVATE InfiniOP::infiniop)
