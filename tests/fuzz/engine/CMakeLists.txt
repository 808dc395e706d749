# The fuzzer, for "./dev fuzz".
find_package(GTest REQUIRED)

# With the sanitizers, these take several times as long to optimize as to compile.
foreach(module kernels reference report testbench cli)
  target_compile_options(daqloop_${module} PRIVATE -O0)
endforeach()

file(GLOB targets CONFIGURE_DEPENDS ../*.cpp)
list(FILTER targets EXCLUDE REGEX "_test.cpp$")
add_executable(daqloop-fuzz entry.cpp ${targets})
target_include_directories(daqloop-fuzz PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_compile_options(daqloop-fuzz PRIVATE -O1)
target_link_libraries(daqloop-fuzz PRIVATE daqloop_testbench GTest::gmock PkgConfig::hdf5
                                           PkgConfig::lzma)
target_link_options(daqloop-fuzz PRIVATE -fsanitize=fuzzer)

# The one ring that two threads share. The others belong to one thread each.
add_executable(daqloop-test-rings "${PROJECT_SOURCE_DIR}/tests/host/frame_relay_test.cpp")
target_include_directories(daqloop-test-rings PRIVATE "${PROJECT_BINARY_DIR}/include/host"
                                                      "${PROJECT_BINARY_DIR}/include/core")
target_compile_options(daqloop-test-rings PRIVATE -fno-sanitize=all -fsanitize=thread)
target_link_options(daqloop-test-rings PRIVATE -fno-sanitize=all -fsanitize=thread)
target_link_libraries(daqloop-test-rings PRIVATE GTest::gmock_main)
