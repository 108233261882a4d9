find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(DNNL dnnl REQUIRED)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wall>)

# The engine's kernels, once for each level of vector instructions. All builds have one name, and
# glibc's loader takes the best that the CPU supports from the glibc-hwcaps folders.
file(GLOB kernel_sources CONFIGURE_DEPENDS engines/kernels/*.cpp)
function(add_kernels target folder)
  add_library(${target} SHARED ${kernel_sources})
  target_include_directories(${target} PRIVATE .)
  target_compile_options(${target} PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=fast
                                           -fno-semantic-interposition ${ARGN})
  target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX m)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME lsdgf_kernels UNITY_BUILD ON
                        UNITY_BUILD_BATCH_SIZE 0 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/${folder}")
  install(TARGETS ${target} DESTINATION "caffe/${folder}")
  add_dependencies(caffe ${target})
endfunction()
add_kernels(kernels .)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_kernels(kernels_avx2 glibc-hwcaps/x86-64-v3 -march=x86-64-v3)
  # The bf16 instructions are not part of that level. They are called only where the CPU has them.
  add_kernels(kernels_avx512 glibc-hwcaps/x86-64-v4 -march=x86-64-v4 -mavx512bf16)
endif()

file(GLOB sources CONFIGURE_DEPENDS hooks/*.cpp lsdgf/*.cpp std2p/*.cpp vit/*.cpp engines/*.cpp
                                    register.cpp)
add_library(caffe_layers OBJECT ${sources})
target_link_libraries(caffe_layers PRIVATE caffe_headers OpenMP::OpenMP_CXX)
set_target_properties(caffe_layers PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
if(WITH_CUDA)
  target_sources(caffe_layers PRIVATE lsdgf/layers.cu std2p/layers.cu vit/layers.cu)
  target_link_libraries(caffe_headers INTERFACE CUDA::cudart_static)

  file(GLOB gpu_sources CONFIGURE_DEPENDS engines/gpu/*.cpp engines/gpu/*.cu)
  add_library(gpu_engine OBJECT ${gpu_sources})
  target_link_libraries(gpu_engine PRIVATE caffe_headers OpenMP::OpenMP_CXX)
  target_compile_options(gpu_engine PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  set_target_properties(gpu_engine PROPERTIES UNITY_BUILD ON)
  target_sources(caffe PRIVATE $<TARGET_OBJECTS:gpu_engine>)
  foreach(target caffe_layers gpu_engine)
    target_include_directories(${target} SYSTEM PRIVATE "${CUDNN_HEADERS}")
  endforeach()
endif()

# After the stock objects: see register.cpp.
target_sources(caffe PRIVATE $<TARGET_OBJECTS:caffe_layers>)
target_link_libraries(caffe PRIVATE kernels OpenMP::OpenMP_CXX ${DNNL})
