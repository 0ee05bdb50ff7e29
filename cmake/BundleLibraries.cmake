# Installs what `library` depends on beside it, each under the name that is asked for: a wheel cannot hold links.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${library} RESOLVED_DEPENDENCIES_VAR dependencies
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|infinirt)\\.so")
foreach(dependency IN LISTS dependencies)
  cmake_path(GET dependency FILENAME name)
  file(REAL_PATH ${dependency} file)
  file(INSTALL ${file} DESTINATION ${CMAKE_INSTALL_PREFIX}/lib RENAME ${name})
endforeach()
