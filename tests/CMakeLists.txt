find_package(GTest REQUIRED)
include(GoogleTest)

# The .cpp files below tests/NAME become tests/daqloop-test-NAME, linked to the given libraries.
function(daqloop_tests name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  set(target daqloop-test-${name})
  add_executable(${target} ${sources})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_include_directories(${target} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE -O1)  # GoogleTest's macros compile twice as fast.
  target_link_libraries(${target} PRIVATE GTest::gmock_main ${ARGN})
  gtest_discover_tests(${target} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" NO_PRETTY_VALUES
                       DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 900)
endfunction()

daqloop_tests(core daqloop_core)
daqloop_tests(formats daqloop_formats)
daqloop_tests(kernels daqloop_kernels daqloop_reference daqloop_formats)
daqloop_tests(host daqloop_host daqloop_reference)
daqloop_tests(reference daqloop_reference)
daqloop_tests(report daqloop_report)
daqloop_tests(rtl daqloop_sim)
daqloop_tests(sim daqloop_sim)
daqloop_tests(testbench daqloop_testbench)
daqloop_tests(cli daqloop_core)
