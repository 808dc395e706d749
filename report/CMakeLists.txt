find_package(ZLIB REQUIRED)
daqloop_module(report USES core PRIVATE ZLIB::ZLIB)
