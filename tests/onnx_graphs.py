"""Small ONNX models, written in ONNX's own text format, and ONNX Runtime's answers to them."""

import outside
import tensure as ts
from checks import agree

onnx = outside.package("onnx")


def model(text, opset=18, **initializers):
    """The model of a graph and any functions after it, which are in the domain `local`."""
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    proto = onnx.parser.parse_model(header + text)
    proto.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in initializers.items()
    )
    return proto


def function(name, text, opset=18):
    return f'<domain: "local", opset_import: ["" : {opset}, "local" : 1]> {name} {text}'


def load(text, opset=18, **initializers):
    return ts.onnx.load(model(text, opset, **initializers))


def peer(source):
    """ONNX Runtime, as a function like an imported program."""
    runtime = outside.package("onnxruntime")
    options = runtime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else source
    session = runtime.InferenceSession(source, options)
    names = [port.name for port in session.get_inputs()]
    return lambda *args, **named: tuple(
        session.run(None, dict(zip(names, args, strict=False)) | named)
    )


def matches_peer(proto, *calls):
    """Gives the program of `proto`, which must answer each call as ONNX Runtime does."""
    program, expected = ts.onnx.load(proto), peer(proto)
    for args in calls:
        agree(program(*args), expected(*args))
    return program
