# The driver is compiled into each board library, and the platform is a program of its own.
daqloop_module(sim PRECOMPILE HOT USES core EXCLUDE "/sim/(board/driver|board/tool|platform)/")
add_subdirectory(board)
add_subdirectory(platform)
