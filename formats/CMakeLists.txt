find_package(ZLIB REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(hdf5 REQUIRED IMPORTED_TARGET GLOBAL hdf5)
pkg_check_modules(pcap REQUIRED IMPORTED_TARGET libpcap)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(lzma REQUIRED IMPORTED_TARGET GLOBAL liblzma)
pkg_check_modules(tiff REQUIRED IMPORTED_TARGET libtiff-4)
pkg_check_modules(png REQUIRED IMPORTED_TARGET libpng)
daqloop_module(formats PRECOMPILE USES core
               PRIVATE ZLIB::ZLIB PkgConfig::hdf5 PkgConfig::pcap PkgConfig::lz4 PkgConfig::lzma
                       PkgConfig::tiff PkgConfig::png nlohmann_json::nlohmann_json)
