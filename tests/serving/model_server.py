"""Stands in for tensorflow_model_server: its C++ loader and session, its warm-up and its gRPC Predict, on loopback.

usage: python model_server.py NAME=BASE...

Prints its port once the newest version under each BASE is warm, and serves until its input closes.
It knows nothing of the package that wrote the models.
"""

import contextlib
import ctypes
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

sys.modules["vegan_tf"] = None  # any import of it fails

import grpc  # noqa: E402
import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402
from tensorflow.core.protobuf import meta_graph_pb2  # noqa: E402
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2, prediction_service_pb2_grpc  # noqa: E402

LIBRARY = ctypes.CDLL(str(next(Path(tf.__file__).parent.glob("libtensorflow_cc.*"))))
STRING_SIZE = 24  # sizeof(TF_TString)
UNLIMITED = [("grpc.max_receive_message_length", -1), ("grpc.max_send_message_length", -1)]


class Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t))


class Failed(Exception):
    """A status code and its message."""


def call(name, *arguments, returns=c_void_p):
    """A function of the C API. Plain integers are passed at a pointer's width."""
    arguments = [c_void_p(value) if isinstance(value, int) else value for value in arguments]
    function = LIBRARY[name]
    function.restype = returns
    return function(*arguments)


@contextlib.contextmanager
def checked():
    status = call("TF_NewStatus")
    yield status
    code, message = call("TF_GetCode", status, returns=c_int), call("TF_Message", status, returns=c_char_p)
    call("TF_DeleteStatus", status)
    if code:
        raise Failed(code, message.decode(errors="replace"))


def to_tensor(proto):
    array = tf.make_ndarray(proto)
    size = array.size * STRING_SIZE if array.dtype == object else array.nbytes
    tensor = call("TF_AllocateTensor", proto.dtype, (c_int64 * array.ndim)(*array.shape), array.ndim, size)
    data = call("TF_TensorData", tensor)
    if array.dtype == object:
        for i, value in enumerate(array.flat):
            call("TF_StringInit", data + i * STRING_SIZE)
            call("TF_StringCopy", data + i * STRING_SIZE, value, len(value))
    elif size:
        ctypes.memmove(data, array.tobytes(), size)
    return tensor


def to_proto(tensor):
    rank = call("TF_NumDims", tensor, returns=c_int)
    shape, data = [call("TF_Dim", tensor, i, returns=c_int64) for i in range(rank)], call("TF_TensorData", tensor)
    if call("TF_TensorType", tensor, returns=c_int) == tf.string.as_datatype_enum:
        places = [data + i * STRING_SIZE for i in range(shape[0])]
        values = [
            ctypes.string_at(call("TF_StringGetDataPointer", at), call("TF_StringGetSize", at, returns=c_size_t))
            for at in places
        ]
        return tf.make_tensor_proto(values, tf.string, shape)
    content = ctypes.string_at(data, call("TF_TensorByteSize", tensor, returns=c_size_t))
    return tf.make_tensor_proto(np.frombuffer(content, np.float32).reshape(shape))


class Model:
    def __init__(self, base):
        folder = max((path for path in Path(base).iterdir() if path.name.isdecimal()), key=lambda path: int(path.name))
        self.graph, buffer, tags = call("TF_NewGraph"), call("TF_NewBuffer"), (c_char_p * 1)(b"serve")
        with checked() as status:
            arguments = call("TF_NewSessionOptions"), None, bytes(folder), tags, 1, self.graph, buffer, status
            self.session = call("TF_LoadSessionFromSavedModel", *arguments)
        meta = Buffer.from_address(buffer)
        self.signatures = meta_graph_pb2.MetaGraphDef.FromString(ctypes.string_at(meta.data, meta.length)).signature_def
        for record in tf.data.TFRecordDataset(folder / "assets.extra/tf_serving_warmup_requests").as_numpy_iterator():
            self.predict(prediction_log_pb2.PredictionLog.FromString(record).predict_log.request)

    def output(self, info):
        name, index = info.name.split(":")
        return Output(call("TF_GraphOperationByName", self.graph, name.encode()), int(index))

    def predict(self, request):
        signature = self.signatures[request.model_spec.signature_name or "serving_default"]
        ((key, info),), names = signature.inputs.items(), list(signature.outputs)
        feed, values = (Output * 1)(self.output(info)), (c_void_p * 1)(to_tensor(request.inputs[key]))
        fetch = (Output * len(names))(*(self.output(signature.outputs[name]) for name in names))
        results, response = (c_void_p * len(names))(), predict_pb2.PredictResponse()
        with checked() as status:
            call(
                "TF_SessionRun", self.session, None, feed, values, 1, fetch, results, len(names), None, 0, None, status
            )
        for name, tensor in zip(names, results, strict=True):
            response.outputs[name].CopyFrom(to_proto(tensor))
        for tensor in (*values, *results):
            call("TF_DeleteTensor", tensor)
        return response


class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
    def __init__(self, models):
        self.models = models

    def Predict(self, request, context):
        try:
            return self.models[request.model_spec.name].predict(request)
        except Failed as failure:
            code, message = failure.args
            context.abort(next(status for status in grpc.StatusCode if status.value[0] == code), message)


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(2), options=UNLIMITED)
    models = {name: Model(base) for name, base in (word.split("=", 1) for word in sys.argv[1:])}
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(models), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    sys.stdin.read()
    server.stop(0)
