"""Small Caffe nets from text, for the tests of our layers and of our changes to Caffe."""

import tempfile

import caffe


def inputs(**shapes):
    return "".join(
        f"layer {{ name: '{name}' type: 'Input' top: '{name}' "
        f"input_param {{ shape {{ dim: {list(shape)} }} }} }}\n"
        for name, shape in shapes.items()
    )


def layer(name, kind, bottoms, options="", top=None):
    named = "".join(f"bottom: '{bottom}' " for bottom in bottoms.split())
    return f"layer {{ name: '{name}' type: '{kind}' {named}top: '{top or name}' {options} }}\n"


def convolution(name, bottom, width, size=3):
    fillers = "weight_filler { type: 'msra' } bias_filler { type: 'gaussian' }"
    options = f"num_output: {width} kernel_size: {size} pad: {size // 2} {fillers}"
    return layer(name, "Convolution", bottom, f"convolution_param {{ {options} }}")


def build(text, phase=caffe.TEST):
    caffe.set_random_seed(1)
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        return caffe.Net(file.name, phase)


def shapes_of(net):
    """The parameters that a `caffe.Net` needs."""
    return {name: [tuple(blob.shape) for blob in blobs] for name, blobs in net.params.items()}
