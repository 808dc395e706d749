cmake_minimum_required(VERSION 3.20)
project(bpm LANGUAGES CXX)
find_package(daqloop 0.1 REQUIRED)

add_executable(bpm bpm.cpp)
target_compile_definitions(bpm PRIVATE "BPM_FOLDER=\"${PROJECT_SOURCE_DIR}\"")
target_link_libraries(bpm PRIVATE daqloop::daqloop)
