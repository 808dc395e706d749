find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(SQLite3 REQUIRED)
daqloop_module(testbench PRECOMPILE USES core formats kernels host reference report sim
               PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus SQLite::SQLite3)
daqloop_optimize_lightly(. cluster commands coverage mutate output release replay sweep)
set_source_files_properties(commands/common.cpp PROPERTIES COMPILE_DEFINITIONS
                            "DAQLOOP_VERSION=\"${PROJECT_VERSION}\"")
foreach(folder scenarios studies templates)
  daqloop_link_folder("${PROJECT_SOURCE_DIR}/${folder}" "${PROJECT_BINARY_DIR}/share/daqloop/${folder}")
endforeach()
