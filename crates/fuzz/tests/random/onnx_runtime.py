"""Checks and runs ONNX models for `onnx.rs`.

A message is a count of blobs, each after its length. A request is a model and the bytes of each
input. A reply is an error, or an empty blob and the bytes of each output. An `i4` takes a byte.
"""

import ctypes
import os
import struct
import sys

import numpy as np
import onnx
import onnxruntime as ort

INT4 = onnx.TensorProto.INT4


def read_count():
    word = sys.stdin.buffer.read(8)
    return struct.unpack("<Q", word)[0] if word else 0


def reply(*blobs):
    sys.stdout.buffer.write(struct.pack("<Q", len(blobs)))
    for blob in blobs:
        sys.stdout.buffer.write(struct.pack("<Q", len(blob)) + blob)
    sys.stdout.buffer.flush()


def shape(info):
    return [dim.dim_value for dim in info.type.tensor_type.shape.dim]


def to_value(info, data):
    kind = info.type.tensor_type.elem_type
    if kind == INT4:
        halves = np.frombuffer(data + bytes(len(data) % 2), np.uint8) & 15
        data = (halves[::2] | halves[1::2] << 4).tobytes()
    value = ort.OrtValue.ortvalue_from_shape_and_type(shape(info), kind)
    if data:
        ctypes.memmove(value.data_ptr(), data, len(data))
    return value


def from_value(info, value):
    assert value.shape() == shape(info), f"{info.name} has shape {value.shape()}"
    size = value.tensor_size_in_bytes()
    data = ctypes.string_at(value.data_ptr(), size) if size else b""
    if info.type.tensor_type.elem_type == INT4:
        pairs = np.frombuffer(data, np.uint8)
        data = np.stack([pairs & 15, pairs >> 4], 1).tobytes()[: int(np.prod(shape(info)))]
    return data


def run(model, *inputs):
    onnx.checker.check_model(model, full_check=True)
    graph, options = onnx.load_from_string(model).graph, ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    feeds = {
        info.name: to_value(info, data) for info, data in zip(graph.input, inputs, strict=True)
    }
    return map(from_value, graph.output, session.run_with_ort_values(None, feeds))


ort.set_default_logger_severity(4)
reply()
while request := [sys.stdin.buffer.read(read_count()) for _ in range(read_count())]:
    # A crash of the runtime is a failure like any other.
    if os.fork() == 0:
        try:
            reply(b"", *run(*request))
        except Exception as error:
            reply(repr(error).encode())
        os._exit(0)
    if status := os.wait()[1]:
        reply(f"ONNX Runtime crashed with status {status}".encode())
