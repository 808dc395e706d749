# The public header, which may include nothing of ours.
add_library(daqloop_api INTERFACE)
target_include_directories(daqloop_api INTERFACE "${PROJECT_SOURCE_DIR}/include")

daqloop_module(own USES testbench api EXCLUDE "/own/library/[^/]*$")

# All of daqloop behind one function, so that a user's project needs none of our dependencies'
# headers. It links as daqloop::daqloop.
add_library(daqloop-library SHARED library/main.cpp)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map")
target_link_libraries(daqloop-library PRIVATE daqloop_own daqloop_cli ${CMAKE_DL_LIBS})
target_link_options(daqloop-library PRIVATE "LINKER:--version-script=${exports}")
target_include_directories(daqloop-library INTERFACE "$<INSTALL_INTERFACE:include>")
target_compile_features(daqloop-library INTERFACE cxx_std_20)
# Only sources stay compatible, so a program must not load another release's library.
set_target_properties(daqloop-library PROPERTIES
                      OUTPUT_NAME daqloop EXPORT_NAME daqloop VERSION ${PROJECT_VERSION}
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib" LINK_DEPENDS "${exports}")

# The example is a project of its own. This puts it under our warnings and linters too.
set(example "${PROJECT_SOURCE_DIR}/examples/own-chain")
add_library(daqloop-example OBJECT "${example}/bpm.cpp")
target_compile_definitions(daqloop-example PRIVATE "BPM_FOLDER=\"${example}\"")
target_link_libraries(daqloop-example PRIVATE daqloop_api)
