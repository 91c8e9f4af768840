"""Starts model_server.py and sends it TF Serving's requests."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


class Client:
    def __init__(self, port, pid):
        self.address, self.pid = f"127.0.0.1:{port}", pid
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        self.stub = prediction_service_pb2_grpc.PredictionServiceStub(grpc.insecure_channel(self.address, options))

    def predict(self, model, batch, signature=""):
        """The outputs as arrays, for a list of files' bytes or, for `ver`, a float array."""
        request = predict_pb2.PredictRequest(model_spec={"name": model, "signature_name": signature})
        key, dtype = ("photos", tf.float32) if signature == "ver" else ("image_bytes", tf.string)
        request.inputs[key].CopyFrom(tf.make_tensor_proto(batch, dtype))
        return {name: tf.make_ndarray(value) for name, value in self.stub.Predict(request, 300).outputs.items()}


@contextlib.contextmanager
def serving(**bases):
    python = os.environ.get("VEGAN_SERVING_PYTHON", sys.executable)  # one with the TensorFlow of a Serving release
    line = [python, Path(__file__).with_name("model_server.py"), *(f"{k}={v}" for k, v in bases.items())]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        port = server.stdout.readline()
        assert port, "the server could not load or warm up a model"
        yield Client(int(port), server.pid)
