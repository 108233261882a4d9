# CUDA is compiled in when nvcc is found. Only the runtime is linked, statically: the driver, cuBLAS,
# cuRAND and cuDNN load at first use (caffe_layers/hooks/gpu.cpp), so we need only their headers.

set(LSDGF_CUDA "$ENV{LSDGF_CUDA}" CACHE STRING "OFF builds without CUDA although nvcc is there")
set(WITH_CUDA OFF)
if(LSDGF_CUDA STREQUAL "" OR LSDGF_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(WITH_CUDA ON)
  endif()
endif()

if(WITH_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Code for each generation that this nvcc knows, and PTX for later ones. Our kernels use nothing
    # that is newer than the oldest, so the slow front end runs only once, for that.
    execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known
                    COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "sm_(75|[89]0|1[0-9]0)" generations "${known}")
    list(TRANSFORM generations PREPEND "-gencode=arch=compute_75,code=")
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${generations}>")
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_RUNTIME_LIBRARY None)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)

  execute_process(COMMAND ${Python_EXECUTABLE} "${CMAKE_CURRENT_LIST_DIR}/cuda_headers.py" --folders
                  OUTPUT_VARIABLE wheel_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_path(NVIDIA_HEADERS cublas_v2.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${wheel_headers} NO_CACHE)
  find_path(CUDNN_HEADERS cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ${wheel_headers} NO_CACHE)
  if(NOT NVIDIA_HEADERS OR NOT CUDNN_HEADERS)
    message(FATAL_ERROR "nvcc was found, but not the headers of cuBLAS and cuDNN. Install the "
                        "wheels of the `gpu` extra, or set LSDGF_CUDA=OFF.")
  endif()
endif()
