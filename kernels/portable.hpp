#pragma once

// For arithmetic that both back ends compile.
#ifdef __CUDACC__
#define DAQLOOP_PORTABLE __host__ __device__ inline
#else
#define DAQLOOP_PORTABLE inline
#endif

#if defined(__CUDA_ARCH__)
#define DAQLOOP_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define DAQLOOP_UNROLL  // nvcc's pass for the host knows neither pragma.
#else
#define DAQLOOP_UNROLL _Pragma("GCC unroll 32")
#endif
