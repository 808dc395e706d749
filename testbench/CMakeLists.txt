daqloop_module(testbench USES core formats kernels host reference report sim)
