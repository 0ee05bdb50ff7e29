# Installs the licences of what `libraries` depend on, and of the `headers` that were compiled in.
set(licences ${CMAKE_INSTALL_PREFIX}/licenses)

function(install_licence_of file)
  string(REGEX REPLACE "^/usr" "*" pattern ${file}) # A package may list /usr/lib as /lib.
  execute_process(COMMAND dpkg-query --search ${pattern} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:]+" package "${owner}")
  if(NOT EXISTS /usr/share/doc/${package}/copyright)
    message(WARNING "The wheel lacks the licence of ${file}; add it before you distribute the wheel")
    return()
  endif()
  file(READ /usr/share/doc/${package}/copyright text)
  file(WRITE ${licences}/${package}.txt "${text}")
  # Debian's files refer to the long licences, and do not repeat them.
  string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" references "${text}")
  foreach(reference IN LISTS references)
    if(EXISTS ${reference})
      file(REAL_PATH ${reference} reference)
      file(INSTALL ${reference} DESTINATION ${licences}/common-licenses MESSAGE_NEVER)
    endif()
  endforeach()
endfunction()

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${libraries} RESOLVED_DEPENDENCIES_VAR dependencies
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|infinirt)\\.so")
foreach(dependency IN LISTS dependencies)
  file(REAL_PATH ${dependency} file)
  install_licence_of(${file})
endforeach()
foreach(header IN LISTS headers)
  install_licence_of(${header})
endforeach()
