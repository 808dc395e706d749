pkg_check_modules(systemc REQUIRED IMPORTED_TARGET systemc)
add_executable(daqloop-simulator main.cpp board_module.cpp)
# Debian builds SystemC as C++17, and it refuses to link with code that claims another standard.
target_compile_definitions(daqloop-simulator PRIVATE SC_CPLUSPLUS=201703L)
target_link_libraries(daqloop-simulator PRIVATE daqloop_sim PkgConfig::systemc)
