cmake_minimum_required(VERSION 3.18...4.0)
project(majofast VERSION ${SKBUILD_PROJECT_VERSION} LANGUAGES CXX)

option(MAJOFAST_WERROR "Treat compiler warnings as errors" OFF)
option(MAJOFAST_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Link-time optimisation could move AVX instructions into code that every processor runs.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

include_directories(csrc)
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno)
if(MAJOFAST_WERROR)
  add_compile_options(-Werror)
endif()
if(MAJOFAST_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g1 -O1)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB solvers CONFIGURE_DEPENDS csrc/solvers/*.cpp csrc/general/solvers/*.cpp csrc/wide/*.cpp)
pybind11_add_module(_core MODULE csrc/bindings.cpp ${solvers})
set_source_files_properties(csrc/bindings.cpp PROPERTIES
  COMPILE_DEFINITIONS MAJOFAST_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE Threads::Threads)

# Complex products otherwise test for infinities, which keeps their loops scalar.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-fcx-limited-range HAS_PLAIN_COMPLEX)
if(HAS_PLAIN_COMPLEX)
  list(FILTER solvers INCLUDE REGEX "csrc/(general|wide)/")
  set_source_files_properties(${solvers} PROPERTIES COMPILE_OPTIONS -fcx-limited-range)
endif()

function(add_kernels name)
  add_library(kernels_${name} OBJECT csrc/kernels/kernels.cpp csrc/general/kernels/kernels.cpp)
  target_compile_definitions(kernels_${name} PRIVATE MAJOFAST_ISA=${name})
  target_compile_options(kernels_${name} PRIVATE ${ARGN})
  target_sources(_core PRIVATE $<TARGET_OBJECTS:kernels_${name}>)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # GCC otherwise copies structs in halves of a vector, and the next load has to wait for both.
  check_cxx_compiler_flag(-mmove-max=256 HAS_WIDE_MOVES)
  if(HAS_WIDE_MOVES)
    set(wide_moves -mmove-max=256 -mstore-max=256)
  endif()
  # GCC otherwise leaves each chain of dependent instructions in one piece, and the core stalls.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(interleave -fschedule-insns -fsched-pressure)
  endif()
  add_kernels(avx2 -mavx2 -mfma ${wide_moves} ${interleave})
  add_kernels(avx512 -mavx512f -mavx512dq -mfma)
endif()

install(TARGETS _core DESTINATION majofast)
