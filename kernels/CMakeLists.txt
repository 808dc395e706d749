daqloop_module(kernels USES core)
