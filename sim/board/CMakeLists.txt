find_package(OpenSSL REQUIRED COMPONENTS Crypto)
target_link_libraries(daqloop_sim PRIVATE OpenSSL::Crypto ${CMAKE_DL_LIBS})

# The sources from which boards are built at run time. The driver's keep their include paths.
set(share "${PROJECT_BINARY_DIR}/share/daqloop")
daqloop_link_folder("${PROJECT_SOURCE_DIR}/rtl" "${share}/rtl")
foreach(path core/random.hpp core/random.cpp sim/board/abi.h sim/board/driver)
  daqloop_link_folder("${PROJECT_SOURCE_DIR}/${path}" "${share}/driver/daqloop/${path}")
endforeach()

add_executable(daqloop-ship-boards tool/main.cpp)
target_link_libraries(daqloop-ship-boards PRIVATE daqloop_sim)
# One level below the root, like bin/, but not among the programs that users run.
set_target_properties(daqloop-ship-boards PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tools")

# It runs in every build: it compares content hashes, and takes milliseconds if nothing changed.
add_custom_target(daqloop-boards ALL COMMAND daqloop-ship-boards
                  COMMENT "Checking the shipped boards" VERBATIM)
