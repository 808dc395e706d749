find_package(OpenMP REQUIRED COMPONENTS CXX)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)

daqloop_module(kernels USES core PRIVATE OpenMP::OpenMP_CXX PkgConfig::highway EXCLUDE "/cuda/[^/]*$")
# The estimators keep their sums in registers only once their small loops are inlined and unrolled,
# and ISO mode would otherwise forbid fused multiply-adds.
set_source_files_properties(tcspc/cpu/fitting.cpp PROPERTIES COMPILE_OPTIONS
                            "-O3;-ffp-contract=fast;-fno-math-errno")
