find_package(GTest QUIET)
if(NOT GTest_FOUND)
  return()
endif()

# Our layers' tests: one program, which needs no Python.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(layer_tests ${sources})
find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(layer_tests PRIVATE caffe kernels GTest::gtest OpenMP::OpenMP_CXX)
target_compile_options(layer_tests PRIVATE -O1)
set_target_properties(layer_tests PROPERTIES UNITY_BUILD ON)

# Upstream Caffe's own tests, against our library. They run from Caffe's source folder.
file(GLOB upstream "${CAFFE_ROOT}/src/caffe/test/*.cpp")
# This one only prints the properties of the GPU, some of which CUDA 13 has dropped.
list(FILTER upstream EXCLUDE REGEX "test_platform.cpp$")
add_executable(upstream_tests ${upstream})
target_link_libraries(upstream_tests PRIVATE caffe GTest::gtest)
target_compile_options(upstream_tests PRIVATE -O0 -w)
set_target_properties(upstream_tests PROPERTIES CXX_STANDARD 17 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
