#pragma once

#include "caffe/layer.hpp"

namespace lsdgf {

/// For GPU layers, whose kernels cannot throw. Labels come from the host, so this copies nothing.
template <typename Dtype>
void CheckLabels(const caffe::Layer<Dtype>& layer, const caffe::Blob<Dtype>& labels, int classes,
                 bool has_ignored = false, int ignored = 0) {
  const Dtype* values = labels.cpu_data();
  for (int i = 0; i < labels.count(); ++i) {
    if (!has_ignored || LabelIndex(values[i]) != ignored) CheckedLabel(layer, values[i], classes);
  }
}

}  // namespace lsdgf
