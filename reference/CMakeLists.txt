find_package(Ceres REQUIRED)
daqloop_module(reference USES core PRIVATE Ceres::ceres)
