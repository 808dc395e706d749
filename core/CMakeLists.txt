find_package(fmt REQUIRED)
find_package(cereal REQUIRED)  # Header-only, for archive.hpp.
daqloop_module(core)
target_link_libraries(daqloop_core PUBLIC fmt::fmt cereal::cereal Threads::Threads)
