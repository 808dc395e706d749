find_package(Ceres REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
daqloop_module(reference USES core PRIVATE Ceres::ceres Eigen3::Eigen)
