if(NOT DAQLOOP_FUZZ)  # It runs no kernel, and Clang's OpenMP is a package of its own.
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)

# Looked for on every run of CMake, so that a toolkit installed later is found.
if(DAQLOOP_CUDA AND NOT CMAKE_CUDA_COMPILER)
  find_program(nvcc nvcc HINTS ENV CUDA_PATH ENV CUDA_HOME PATHS /usr/local/cuda
               PATH_SUFFIXES bin NO_CACHE)
  if(DEFINED ENV{CUDACXX})
    set(nvcc "$ENV{CUDACXX}")
  endif()
  if(nvcc)
    execute_process(COMMAND "${nvcc}" --version OUTPUT_VARIABLE nvcc_banner)
    if(nvcc_banner MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
      set(CMAKE_CUDA_COMPILER "${nvcc}" CACHE FILEPATH "The CUDA compiler" FORCE)
    else()
      message(STATUS "${nvcc} is not CUDA 12 or newer")
    endif()
  endif()
endif()

if(DAQLOOP_CUDA AND CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES OFF CACHE STRING "GPUs to compile for; OFF takes those below")
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # CUDA::cudart_static brings it, to every folder.
  daqloop_module(kernels USES core PRIVATE CUDA::cudart_static EXCLUDE "/no_cuda.cpp$")
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS *.cu)
  target_sources(daqloop_kernels PRIVATE ${cuda_sources})
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It does not know nvcc's flag for C++20.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(nvcc_options --expt-relaxed-constexpr -lineinfo -Xfatbin=-compress-all
                   -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers)
  if(NOT CMAKE_CUDA_ARCHITECTURES)
    # Machine code for the A100 and H100 families, and PTX that the driver compiles for any other
    # card. Making all three from one PTX halves the build time.
    list(APPEND nvcc_options "--generate-code=arch=compute_75,code=[compute_75,sm_80,sm_90]")
  endif()
  if(DAQLOOP_WARNINGS_AS_ERRORS)
    list(APPEND nvcc_options -Werror=all-warnings)
  endif()
  target_compile_options(daqloop_kernels PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
  message(STATUS "Back ends: CPU and CUDA ${CUDAToolkit_VERSION}")
else()
  daqloop_module(kernels USES core EXCLUDE "/cuda/[^/]*$")
  message(STATUS "Back ends: CPU only")
endif()
target_link_libraries(daqloop_kernels PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>
                                              PkgConfig::highway PkgConfig::lz4)

# The estimators keep their sums in registers only once their small loops are inlined and unrolled,
# and ISO mode would otherwise forbid fused multiply-adds.
set_source_files_properties(tcspc/cpu/fitting.cpp tcspc/cpu/reconvolution.cpp PROPERTIES
                            COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-math-errno")
# A fused multiply-add would round otherwise than the GPU, and than a CPU without one.
set_source_files_properties(jungfrau/cpu/simd.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
