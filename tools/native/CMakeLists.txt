# What tools/bundle packs in place of pycaffe, for machines that lack our Python.

add_executable(native_caffe "${CAFFE_ROOT}/tools/caffe.cpp")
target_link_libraries(native_caffe PRIVATE caffe)
target_compile_options(native_caffe PRIVATE -O0 -w)
set_target_properties(native_caffe PROPERTIES OUTPUT_NAME caffe)

add_library(native_net SHARED net.cpp)
target_link_libraries(native_net PRIVATE caffe)
target_compile_options(native_net PRIVATE -O0)
