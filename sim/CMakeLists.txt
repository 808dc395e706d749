# The driver is compiled into each board library, and the platform is a program of its own.
daqloop_module(sim PRECOMPILE HOT USES core EXCLUDE "/sim/(board/driver|board/tool|platform)/")
daqloop_optimize_lightly(board)
add_subdirectory(board)
add_subdirectory(platform)
