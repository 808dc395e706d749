find_package(fmt REQUIRED)
daqloop_module(core)
target_link_libraries(daqloop_core PUBLIC fmt::fmt Threads::Threads)
