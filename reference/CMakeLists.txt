find_package(Ceres REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
pkg_check_modules(fftw REQUIRED IMPORTED_TARGET fftw3)
daqloop_module(reference PRECOMPILE HOT USES core
               PRIVATE Ceres::ceres Eigen3::Eigen PkgConfig::fftw)
