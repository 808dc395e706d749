daqloop_module(host PRECOMPILE USES core formats kernels)
