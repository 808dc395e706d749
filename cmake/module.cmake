# The headers that most of our files read. Files still include what they use: clang-tidy sees them
# without these.
set(daqloop_common_headers
    <algorithm> <array> <bit> <chrono> <cmath> <cstring> <deque> <filesystem> <fstream> <functional>
    <map> <memory> <numeric> <optional> <set> <span> <string> <variant> <vector> <fmt/format.h>)

# daqloop_module(NAME [PRECOMPILE] [HOT] [USES module...] [PRIVATE library...] [EXCLUDE regex])
#
# Makes the library daqloop_NAME from the .cpp files below the current folder. Its headers are
# reached as "daqloop/NAME/...", through a link that only its users have on their include path,
# so including a module that is not listed under USES does not compile. HOT is for plain code that
# runs for each sample or photon.
function(daqloop_module name)
  cmake_parse_arguments(arg "PRECOMPILE;HOT" "EXCLUDE" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  set(include_root "${PROJECT_BINARY_DIR}/include/${name}")
  daqloop_link_folder("${CMAKE_CURRENT_SOURCE_DIR}" "${include_root}/daqloop/${name}")

  add_library(daqloop_${name} STATIC ${sources})
  set_target_properties(daqloop_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(daqloop_${name} PUBLIC "${include_root}")
  list(TRANSFORM arg_USES PREPEND daqloop_)
  target_link_libraries(daqloop_${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  if(arg_HOT)  # In position-independent code, GCC would otherwise inline no external function.
    target_compile_options(daqloop_${name} PRIVATE -fno-semantic-interposition
                                                   $<$<CONFIG:Release>:-O3>)
  endif()
  if(arg_PRECOMPILE)
    target_precompile_headers(daqloop_${name} PRIVATE ${daqloop_common_headers})
  endif()
endfunction()

# The .cpp files in these folders only direct the work, and compile a fifth sooner like this.
function(daqloop_optimize_lightly)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources ${patterns})
  if(CMAKE_BUILD_TYPE STREQUAL Release AND NOT DAQLOOP_FUZZ)
    set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS -O1)
  endif()
endfunction()

function(daqloop_link_folder target link)
  cmake_path(GET link PARENT_PATH parent)
  file(MAKE_DIRECTORY "${parent}")
  file(CREATE_LINK "${target}" "${link}" SYMBOLIC)
endfunction()
