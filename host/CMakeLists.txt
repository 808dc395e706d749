daqloop_module(host USES core formats kernels)
