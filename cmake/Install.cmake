# The installed files find each other by relative paths, so they can move. Existing programs look in lib, never lib64.
include(CMakePackageConfigHelpers)

install(TARGETS infinirt infiniop infiniccl EXPORT InfiniOP LIBRARY DESTINATION lib INCLUDES DESTINATION include)
if(INFINI_WITH_OPENCL)
  install(TARGETS infiniop-opencl LIBRARY DESTINATION lib)
endif()
if(TARGET infiniop-warm)
  install(TARGETS infiniop-warm RUNTIME DESTINATION bin)
endif()
install(DIRECTORY include/ DESTINATION include)

install(EXPORT InfiniOP NAMESPACE InfiniOP:: FILE InfiniOPConfig.cmake DESTINATION lib/cmake/InfiniOP)
write_basic_package_version_file(InfiniOPConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/InfiniOPConfigVersion.cmake DESTINATION lib/cmake/InfiniOP)

configure_file(cmake/infiniop.pc.in infiniop.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/infiniop.pc DESTINATION lib/pkgconfig)
