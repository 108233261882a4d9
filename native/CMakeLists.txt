# lsdgf._native: the loops of the cues. It needs no Caffe, so it also builds on its own.
cmake_minimum_required(VERSION 3.25)
project(lsdgf_native LANGUAGES CXX)

find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NOMINSIZE
  basins.cpp matching.cpp module.cpp normals.cpp pair_features.cpp perceptron.cpp region_graph.cpp)
target_compile_features(_native PRIVATE cxx_std_20)
# Without fused multiply-adds, every vector width rounds alike.
target_compile_options(_native PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno)
install(TARGETS _native DESTINATION lsdgf)
