find_package(CLI11 REQUIRED)
daqloop_module(cli PRECOMPILE USES testbench PRIVATE CLI11::CLI11 EXCLUDE "/cli/main.cpp$")
add_executable(daqloop main.cpp)
target_link_libraries(daqloop PRIVATE daqloop_cli)
