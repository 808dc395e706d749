#pragma once

// For arithmetic that both back ends compile.
#ifdef __CUDACC__
#define DAQLOOP_PORTABLE __host__ __device__ inline
#define DAQLOOP_UNROLL _Pragma("unroll")
#else
#define DAQLOOP_PORTABLE inline
#define DAQLOOP_UNROLL _Pragma("GCC unroll 32")
#endif
