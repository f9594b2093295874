"""Strict stand-ins for TensorRT 10.3 and 11.1, after their Python bindings and headers.

They hold only what the engine may use, and fail as TensorRT does: by a return value and a line to the logger. ONNX
Runtime does the arithmetic, on what it finds in the device's memory, so they work over a real GPU too.
"""

import enum
import hashlib
import json
import shutil
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from navmcp_edge.models.onnx_engine import OnnxEngine

VERSIONS = ("10.3.0", "11.1.0.106")
_FLAGS = {"10": {"EXPLICIT_BATCH": 0, "STRONGLY_TYPED": 1}, "11": {"STRONGLY_TYPED": 0}}

_FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}
_NUMBERS = _FLOATS | {TensorProto.INT32, TensorProto.INT64}
OPSETS = range(9, 21)
OPERATORS = {
    **dict.fromkeys(["Elu", "Erf", "LayerNormalization", "MatMul", "Sigmoid", "Softmax"], _FLOATS),
    **dict.fromkeys(["Cos", "Pow", "Sin", "Sqrt", "Tanh"], _FLOATS),
    **dict.fromkeys(["Add", "Div", "Mul", "Range", "ReduceL2", "ReduceMean", "ReduceSum", "Where"], _NUMBERS),
    **dict.fromkeys(["Shape", "Squeeze", "Unsqueeze"], _NUMBERS),
    "Greater": {TensorProto.BOOL},
    **dict.fromkeys(["Cast", "Concat", "Gather", "Identity", "Reshape", "Slice", "Split", "Transpose"], _NUMBERS),
}
"""By the type of their result. Part of onnx-tensorrt's docs/operators.md at 10.1.

By TensorRT's changelog, 10.2 and 10.3 took nothing away.
"""


def parser_errors(path):
    """What 10.3's parser would refuse in a strongly typed network."""
    model = onnx.shape_inference.infer_shapes(onnx.load(path), check_type=True, strict_mode=True)
    graph = model.graph
    values = {each.name: each.type.tensor_type for each in (*graph.input, *graph.value_info, *graph.output)}
    weights = {each.name: each for each in graph.initializer}
    errors = [f"opset {each.version}" for each in model.opset_import if each.domain or each.version not in OPSETS]
    for node in graph.node:
        if node.op_type not in OPERATORS or values[node.output[0]].elem_type not in OPERATORS[node.op_type]:
            errors.append(f"No importer registered for op: {node.op_type}")
        elif node.op_type == "LayerNormalization" and len(node.output) > 1:
            errors.append("LayerNormalization has only its first output")
        elif node.op_type in ("ReduceSum", "Squeeze", "Unsqueeze") and not weights.keys() >= set(node.input[1:]):
            errors.append(f"{node.op_type}: axes must be an initializer")
        elif node.op_type == "Slice" and len(node.input) < 4:  # Its importer then takes every axis, unlike ONNX.
            rank = len(values[node.output[0]].shape.dim)
            errors += ["Slice: starts do not match axes"] * (weights[node.input[1]].dims[0] != rank)
    return errors


def _shapes(values):
    return {
        each.name: [side.dim_value or side.dim_param for side in each.type.tensor_type.shape.dim] for each in values
    }


def stand_in(version, driver):
    """The module. Its `state` lets a test watch it and spoil it."""
    trt = module_from_spec(ModuleSpec("tensorrt", None))
    trt.__version__ = version
    state = trt.state = _State()
    flags = trt.NetworkDefinitionCreationFlag = enum.IntEnum("Flag", _FLAGS.get(version.split(".")[0], {}))
    trt.MemoryPoolType = enum.Enum("MemoryPoolType", ["WORKSPACE"])
    trt.TensorIOMode = enum.Enum("TensorIOMode", ["NONE", "INPUT", "OUTPUT"])
    trt.nptype = lambda element: helper.tensor_dtype_to_np_dtype(element).type

    def fail(logger, message, result=None):
        logger.log(ILogger.Severity.WARNING, "A warning that is not the cause.")
        logger.log(ILogger.Severity.ERROR, message)
        return result

    def cuda(function, *arguments):
        status, *values = getattr(driver, function)(*arguments)
        assert status == driver.CUresult.CUDA_SUCCESS, status
        return values

    class ILogger:
        Severity = enum.Enum("Severity", ["INTERNAL_ERROR", "ERROR", "WARNING", "INFO", "VERBOSE"])

        def __init__(self):
            self._constructed = True

    class Logged:
        def __init__(self, logger):
            assert logger._constructed
            assert state.logger in (None, logger), "TensorRT keeps its first logger"
            self._logger = state.logger = logger

    class Network:
        __slots__ = ("_path", "_strong")

    class Builder(Logged):
        def create_network(self, flags_set=0):
            assert flags_set < 1 << len(flags), "an unknown flag"
            network = Network()
            network._strong = version.startswith("11") or flags_set >> flags.STRONGLY_TYPED & 1
            return network

        def create_builder_config(self):
            return Config()

        def create_optimization_profile(self):
            return Profile()

        def build_serialized_network(self, network, config):
            assert network._strong, "10 would choose the precisions itself"
            assert config._workspace, "the workspace would be all the memory"
            state.builds.append(config._timings._earlier)
            if state.out_of_memory:
                return fail(self._logger, "Cuda Runtime (out of memory)")
            for name, shape in _shapes(onnx.load(network._path, load_external_data=False).graph.input).items():
                if name not in config._shapes and not all(isinstance(side, int) for side in shape):
                    return fail(self._logger, f"{name} is dynamic, and no optimization profile has it")
            path = Path(network._path)
            if path.parent.parent.suffix == ".engines":  # A real plan holds the weights, so outlasts a passing graph.
                path = shutil.copytree(path.parent, path.parents[2] / path.parent.name) / path.name
            state.workspace_bytes, state.halved = config._workspace, _has_fp16(path)
            plan = json.dumps([version, str(path), config._shapes])
            return bytearray(f"{plan}\n{hashlib.sha256(plan.encode()).hexdigest()}".encode())

    class OnnxParser(Logged):
        def __init__(self, network, logger):
            super().__init__(logger)
            self._network, self._errors = network, []

        def parse_from_file(self, model):
            assert isinstance(model, str)
            self._network._path, self._errors = model, parser_errors(model)
            return not self._errors

        num_errors = property(lambda self: len(self._errors))

        def get_error(self, index):
            return type("ParserError", (), {"desc": lambda _: self._errors[index]})()

    class Profile:
        def __init__(self):
            self._shapes = {}

        def set_shape(self, input, min, opt, max):
            if not all(0 <= a <= b <= c for a, b, c in zip(min, opt, max, strict=True)):
                raise RuntimeError("Shape provided for min is inconsistent with other shapes.")
            self._shapes[input] = min, max

    class Timings:
        def __init__(self, earlier):
            self._earlier = earlier

        def serialize(self):
            return bytearray(state.device)

    class Config:
        __slots__ = ("_shapes", "_timings", "_workspace", "max_aux_streams")

        def __init__(self):
            self._shapes, self._timings, self._workspace = {}, None, None

        def set_memory_pool_limit(self, pool, pool_size):
            self._workspace = {trt.MemoryPoolType.WORKSPACE: pool_size}[pool]

        def add_optimization_profile(self, profile):
            self._shapes = profile._shapes
            return 0

        def create_timing_cache(self, serialized_timing_cache):
            return Timings(bytes(memoryview(serialized_timing_cache)))

        def set_timing_cache(self, cache, ignore_mismatch):
            fits = ignore_mismatch or cache._earlier in (b"", state.device)
            self._timings = cache if fits else None
            return fits

    class Runtime(Logged):
        def deserialize_cuda_engine(self, serialized_engine):
            plan, _, digest = bytes(memoryview(serialized_engine)).rpartition(b"\n")
            assert digest.decode() == hashlib.sha256(plan).hexdigest(), "a damaged engine may crash TensorRT"
            built_by, path, shapes = json.loads(plan)
            if built_by != version:
                return fail(self._logger, "The engine plan file is not compatible with this version of TensorRT")
            return Engine(self._logger, Path(path), shapes)

    class Engine:
        def __init__(self, logger, path, ranges):
            self._logger, self._ranges, self._session = logger, ranges, OnnxEngine(path, threads=1)
            graph = onnx.load(path, load_external_data=False).graph
            self._inputs, self._outputs = _shapes(graph.input), _shapes(graph.output)
            self._types = {each.name: each.type.tensor_type.elem_type for each in (*graph.output, *graph.input)}
            self.num_io_tensors = len(self._types)

        def get_tensor_name(self, index):
            return list(self._types)[index]

        def get_tensor_dtype(self, name):
            return self._types[name]

        def get_tensor_mode(self, name):
            return trt.TensorIOMode.INPUT if name in self._inputs else trt.TensorIOMode.OUTPUT

        def is_shape_inference_io(self, name):
            return False

        def create_execution_context(self):
            return fail(self._logger, "Cuda Runtime (out of memory)") if state.out_of_memory else Context(self)

    class Context:
        def __init__(self, engine):
            self._engine, self._given, self._addresses = engine, {}, {}

        def set_input_shape(self, name, shape):
            least, most = self._engine._ranges.get(name) or [self._engine._inputs[name]] * 2
            if len(shape) != len(least) or not all(a <= b <= c for a, b, c in zip(least, shape, most, strict=True)):
                return fail(self._engine._logger, "Set dimensions do not satisfy any optimization profile", False)
            self._given[name] = tuple(shape)
            return True

        def get_tensor_shape(self, name):
            inputs = self._engine._inputs
            if name in inputs:
                return self._given.get(name) or [side if isinstance(side, int) else -1 for side in inputs[name]]
            named = {pair for each, shape in self._given.items() for pair in zip(inputs[each], shape, strict=True)}
            if len(dict(named)) != len(named):
                fail(self._engine._logger, "Dimensions with the same name must be equal")
                raise ValueError("__len__() should return >= 0")
            shape = [dict(named).get(side, side) for side in self._engine._outputs[name]]
            if all(isinstance(side, int) for side in shape) or not self._given.keys() >= self._engine._ranges.keys():
                return [side if isinstance(side, int) else -1 for side in shape]
            return self._engine._session.run({each: self._empty(each) for each in inputs})[name].shape

        def set_tensor_address(self, name, memory):
            assert type(memory) is int
            self._addresses[name] = memory
            return name in self._engine._types

        def execute_async_v3(self, stream_handle):
            assert type(stream_handle) is int
            assert stream_handle, "the default stream"
            state.priorities.update(cuda("cuStreamGetPriority", stream_handle))
            if state.out_of_memory:
                return fail(self._engine._logger, "Cuda Runtime (out of memory)", False)
            cuda("cuStreamSynchronize", stream_handle)
            inputs = {name: self._empty(name) for name in self._engine._inputs}
            for name, array in inputs.items():
                cuda("cuMemcpyDtoH", array.ctypes.data, self._addresses[name], array.nbytes)
            for name, array in self._engine._session.run(inputs).items():
                array = state.spoil(array)
                cuda("cuMemcpyHtoD", self._addresses[name], array.ctypes.data, array.nbytes)
            if hasattr(driver, "cuCtxSynchronize"):  # A real copy from pageable memory may return early.
                cuda("cuCtxSynchronize")
            return True

        def _empty(self, name):
            return np.zeros(self.get_tensor_shape(name), trt.nptype(self._engine._types[name]))

    trt.ILogger, trt.Builder, trt.OnnxParser, trt.Runtime = ILogger, Builder, OnnxParser, Runtime
    return trt


class _State:
    def __init__(self):
        self.logger = None
        self.builds = []
        """The timings that each build started from."""
        self.priorities = set()
        self.device = b"timings of one device"
        self.out_of_memory = False
        self.spoil = lambda output: output


def _has_fp16(path):
    graph = onnx.load(path, load_external_data=False).graph
    casts = [each.i for node in graph.node if node.op_type == "Cast" for each in node.attribute if each.name == "to"]
    return TensorProto.FLOAT16 in [*casts, *(each.data_type for each in graph.initializer)]
