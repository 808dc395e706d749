# Each .cpp file here is a program: benchmarks/NAME.cpp becomes bin/daqloop-bench-NAME.
find_package(benchmark REQUIRED)
function(daqloop_benchmark name)
  add_executable(daqloop-bench-${name} ${name}.cpp)
  target_link_libraries(daqloop-bench-${name} PRIVATE benchmark::benchmark ${ARGN})
endfunction()
daqloop_benchmark(board daqloop_sim)
daqloop_benchmark(digitizer_kernels daqloop_kernels daqloop_reference)
daqloop_benchmark(tcspc_kernels daqloop_kernels)
