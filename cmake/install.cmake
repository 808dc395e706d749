# "cmake --install", and the package for find_package(daqloop). The folders' names are fixed, since
# the programs find their files by them. The tree can be moved.
include(CMakePackageConfigHelpers)

set(installed daqloop daqloop-simulator daqloop-library)
set_target_properties(${installed} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS daqloop daqloop-simulator DESTINATION bin)
install(TARGETS daqloop-library EXPORT daqloop DESTINATION lib)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" DESTINATION include)
install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/daqloop/boards" DESTINATION lib/daqloop)

# The build folder's share/ holds links into the checkout. What they point to is copied.
file(GLOB_RECURSE links RELATIVE "${PROJECT_BINARY_DIR}" "${PROJECT_BINARY_DIR}/share/*")
foreach(link IN LISTS links)
  file(REAL_PATH "${PROJECT_BINARY_DIR}/${link}" real)
  cmake_path(GET link PARENT_PATH folder)
  cmake_path(GET link FILENAME name)
  if(IS_DIRECTORY "${real}")
    install(DIRECTORY "${real}/" DESTINATION "${link}")
  elseif(EXISTS "${real}")
    install(FILES "${real}" DESTINATION "${folder}" RENAME "${name}")
  endif()
endforeach()

install(EXPORT daqloop NAMESPACE daqloop:: FILE daqloop-config.cmake DESTINATION lib/cmake/daqloop)
write_basic_package_version_file(daqloop-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/daqloop-config-version.cmake" DESTINATION lib/cmake/daqloop)
