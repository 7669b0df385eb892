"""How TensorFlow's node differs from our operation of the same type. Most differ only in the attribute `T`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...graph import dtypes
from ...graph.dtypes import DType, as_dtype

# Attributes of TensorFlow's that change no result.
_HINTS = {
    *("use_locking", "validate_shape", "validate_indices", "use_cudnn_on_gpu", "sorted", "container", "shared_name"),
    *("grad_a", "grad_b", "grad_x", "grad_y", "debug_name", "allowed_devices", "incompatible_shape_error"),
    *("fancy_upscaling", "try_recover_truncated", "acceptable_fraction", "dct_method"),
}

# Attributes of TensorFlow's for which ops here have one behaviour, unless their signature gives a default.
_FIXED = {
    "data_format": "NHWC",
    "Truncate": False,
    "batch_dims": 0,
    "use_nesterov": False,
    "update_slots": True,
    "bad_indices_policy": "",
    "index_type": dtypes.int32,
    "explicit_paddings": (),
}


@dataclass(frozen=True)
class Signature:
    """The attributes in which TensorFlow repeats dtypes, and the defaults that a file may leave out.

    `inputs` and `outputs` have a word for each: the attribute that holds its dtype, or the only dtype that TensorFlow
    takes. "T*N" stands for `N` inputs. The last word also covers any further ones, unless the attribute `rest` lists
    their dtypes. `own` has the attributes that TensorFlow lacks, at the values for which its op does the same.
    """

    inputs: Sequence[str] = ("T",)
    outputs: Sequence[str] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)
    own: Mapping[str, Any] = field(default_factory=dict)
    rest: str = ""
    is_declared: bool = False

    def words(self, count: int) -> list[str]:
        """A word for each of so many inputs."""
        spelled = [part for word in self.inputs for part in [word.split("*")[0]] * self._repeats(word, count)]
        return (spelled + spelled[-1:] * count * (self.is_declared and not self.rest))[:count]

    def _repeats(self, word: str, count: int) -> int:
        lists = sum("*" in each for each in self.inputs)
        return (count - len(self.inputs) + lists) // lists if "*" in word else 1

    def accepted(self, given: Sequence[DType]) -> list[DType]:
        """The dtypes that TensorFlow needs the inputs to have. It is stricter about those of indices."""
        words = self.words(len(given))
        widest = dict(sorted(zip(words, given), key=lambda pair: pair[1].size))
        return [fixed_dtype(word) or widest[word] for word in words] + list(given[len(words) :])

    def implied(self, inputs: Sequence[DType], outputs: Sequence[DType]) -> dict[str, Any]:
        """The attributes that follow from an operation's dtypes."""
        pairs = [*zip(self.words(len(inputs)), inputs), *zip(self.outputs, outputs)]
        counts = {word.split("*")[1]: self._repeats(word, len(inputs)) for word in self.inputs if "*" in word}
        listed = {self.rest: inputs[len(self.inputs) :]} if self.rest else {}
        return {word: dtype for word, dtype in pairs if not fixed_dtype(word)} | counts | listed

    def ours(self, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """The attributes of our operation, from those of a node."""
        implied = {part for word in (*self.inputs, *self.outputs, self.rest) for part in word.split("*")}
        kept = {**self.own, **self.defaults}
        for name, value in attrs.items():
            if self.is_declared and name in _FIXED and name not in kept.keys() | implied:
                if value != _FIXED[name]:
                    raise ValueError(f"{name}={value!r} is not supported")
            elif name not in implied and not (self.is_declared and name in _HINTS):
                kept[name] = value
        return kept


def fixed_dtype(word: str) -> DType | None:
    """The dtype that a word of a signature names, unless it names an attribute."""
    return as_dtype(word) if word in ("int32", "int64", "float32", "bool", "string") else None


# These appear in plans only. Their kernels trust their inputs, so no file may ask for them.
PLAN_ONLY = {
    *("Crop", "Embed", "Iota", "RandomBits", "SortOrder", "Take", "Put", "FinalPut", "RunSums", "IsIn", "Callback"),
    *("Snapshot", "CentredProduct", "AdamStep", "ColumnMoments", "ImageShape", "ImagePixels", "Unsupported"),
}

# TensorFlow's ops of these types take other inputs or attributes than ours.
NAMESAKES = {
    *("If", "While", "PyFunc", "PrintV2", "TileGrad"),
    *("IteratorV2", "MakeIterator", "OneShotIterator", "IteratorGetNext", "BatchDatasetV2"),
    *("PaddedBatchDatasetV2", "ConcatenateDataset"),
    *(f"{kind}Dataset" for kind in ("TensorSlice", "Tensor", "Range", "Generator", "Zip", "Map", "Filter")),
    *(f"{kind}Dataset" for kind in ("Shuffle", "Repeat", "Take", "Skip", "Cache")),
}

# Gradients that TensorFlow has no ops for, or only ops with other inputs.
OUR_GRADIENTS = {
    *("WhileGrad", "CarriedSum", "EinsumGrad", "ExtractImagePatchesGrad", "DigammaGrad"),
    *("ResizeBilinearGrad", "ResizeBicubicGrad", "ResizeAreaGrad"),
}

SIGNATURES: dict[str, Signature] = {}


def signature_of(op_type: str) -> Signature:
    return SIGNATURES.get(op_type) or Signature()


def _declare(op_types: str, types: str, own: Mapping[str, Any] | None = None, **defaults: Any) -> None:
    inputs, _, outputs = types.partition("->")
    inputs, _, rest = inputs.partition("...")
    signature = Signature(inputs.split(), outputs.split(), defaults, own or {}, rest.strip(), is_declared=True)
    SIGNATURES.update(dict.fromkeys(op_types.split(), signature))


_declare("Const", "-> dtype")
_declare("Placeholder VariableV2", "", shape=None)
_declare("PlaceholderWithDefault", "dtype", shape=None)
_declare("NoOp LogicalAnd LogicalOr LogicalNot", "")
_declare("IdentityN", "...T")
_declare("Assert", "bool ...T")
_declare("EnsureShape", "T", shape=None)
_declare("Cast", "SrcT")
_declare("Equal NotEqual BiasAdd AssignAdd AssignSub Assign", "T")
_declare("Select SelectV2", "bool T")
_declare("AddN Einsum", "T*N")
_declare("LeakyRelu LeakyReluGrad", "T", alpha=0.2)
_declare("All Any", "bool Tidx", keep_dims=False)
_declare("MatMul", "T", transpose_a=False, transpose_b=False)
_declare("BatchMatMulV2", "T", adj_x=False, adj_y=False)
_declare("MatrixBandPart", "T Tindex")
_declare("MatrixInverse MatrixSolve", "T", adjoint=False)
_declare("Svd", "T", compute_uv=True, full_matrices=False)
_declare("Qr", "T", full_matrices=False)
_declare("Sum Mean Max Min Prod", "T Tidx", keep_dims=False)
_declare("Cumsum Cumprod", "T Tidx", exclusive=False, reverse=False)
_declare("ArgMax ArgMin", "T Tidx", output_type=dtypes.int64)
_declare("SparseSoftmaxCrossEntropyWithLogits", "T Tlabels")

_declare("Shape Size LowerBound UpperBound", "T", out_type=dtypes.int32)
_declare("Reshape", "T Tshape")
_declare("ExpandDims", "T Tdim")
_declare("Squeeze", "T", squeeze_dims=())
_declare("BroadcastTo ReverseV2", "T Tidx")
_declare("ReverseSequence", "T Tlen", batch_dim=0)
_declare("Roll", "T Tshift Taxis")
_declare("SpaceToDepth DepthToSpace", "T", data_format="NHWC")
_declare("OneHot", "TI int32 T", axis=-1)
_declare("BroadcastGradientArgs", "int32")
_declare("Transpose", "T Tperm")
_declare("Fill", "index_type T")
_declare("Range", "Tidx")
_declare("ConcatV2", "T*N Tidx")
_declare("Pack", "T*N", axis=0)
_declare("Unpack", "T", axis=0)
_declare("Split", "int32 T")
_declare("SplitV", "T Tlen int32")
_declare("Tile", "T Tmultiples")
_declare("Pad MirrorPad MirrorPadGrad", "T Tpaddings")

_MASKS: dict[str, Any] = {f"{kind}_mask": 0 for kind in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")}
_declare("Slice", "T Index")
_declare("StridedSlice", "T Index", **_MASKS)
_declare("StridedSliceGrad", "Index Index Index Index T", **_MASKS)
_declare("GatherV2", "Tparams Tindices Taxis")
_declare("GatherNd", "Tparams Tindices")
_declare("ScatterNd", "Tindices T Tindices")
_declare("TensorScatterUpdate", "T Tindices T")
_declare("Unique", "T", out_idx=dtypes.int32)
_declare("UnsortedSegmentSum UnsortedSegmentMax UnsortedSegmentMin", "T Tindices Tnumsegments")
_declare("DynamicPartition", "T int32")
_declare("DynamicStitch", "int32*N T*N")
_declare("ListDiff", "T", out_idx=dtypes.int32)
_declare("TopKV2", "T int32")
_declare("InTopKV2", "float32 T")

_WINDOW: dict[str, Any] = {"dilations": (1, 1, 1, 1), "explicit_paddings": ()}
_declare("Conv2D DepthwiseConv2dNative", "T", **_WINDOW)
_declare("Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput", "int32 T", **_WINDOW)
_declare("Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter", "T int32 T", **_WINDOW)
_declare("MaxPool MaxPoolGrad", "T", explicit_paddings=())
_declare("MaxPoolGradGrad", "T", own={"explicit_paddings": ()})
_declare("MaxPoolWithArgmax", "T", Targmax=dtypes.int64, include_batch_in_index=False)
_declare("AvgPool", "T")
_declare("LRN", "T", depth_radius=5, bias=1.0, alpha=1.0, beta=0.5)
_declare("AvgPoolGrad", "int32 T")
_declare("FusedBatchNormV3", "T U", epsilon=1e-4, exponential_avg_factor=1.0, is_training=True)
_declare("FusedBatchNormGradV3", "T T U", epsilon=1e-4, is_training=True)

_declare("Multinomial", "T int32", output_dtype=dtypes.int64, seed=0, seed2=0)
_declare("RandomShuffle RandomUniform RandomStandardNormal TruncatedNormal", "T", seed=0, seed2=0)
_declare("LogUniformCandidateSampler UniformCandidateSampler FixedUnigramCandidateSampler", "int64", seed=0, seed2=0)
_declare("RandomUniformInt", "T Tout", seed=0, seed2=0)

_RESIZING: dict[str, Any] = {"align_corners": False, "half_pixel_centers": False}
_declare("ResizeBilinear ResizeBicubic ResizeNearestNeighbor ResizeNearestNeighborGrad", "T int32", **_RESIZING)
_declare("ResizeArea", "T int32", align_corners=False)

_declare("ReadFile", "string")
_declare("DecodeRaw", "string", little_endian=True)
_declare("StringToNumber", "string", out_type=dtypes.float32)
_declare("DecodeCSV", "string ...OUT_TYPE", field_delim=",", use_quote_delim=True, na_value="", select_cols=())
_declare("DecodePng", "string", own={"new_shape": None, "ratio": 1}, channels=0, dtype=dtypes.uint8)
_declare("DecodeJpeg", "string", own={"new_shape": None, "dtype": dtypes.uint8}, channels=0, ratio=1)
_declare("EncodePng", "T", compression=-1)

_declare("ScalarSummary HistogramSummary", "string T")
_declare("ImageSummary", "string T", max_images=3)
_declare("MergeSummary", "string*N")
_declare("Print", "T ...U", message="", first_n=-1, summarize=3)

_declare("IsVariableInitialized", "dtype")
_declare("ScatterUpdate ScatterAdd ScatterSub", "T Tindices T")
_declare("ApplyGradientDescent ApplyAdam ApplyAdagrad ApplyAdadelta ApplyRMSProp ApplyCenteredRMSProp", "T")
_declare("ApplyMomentum", "T", use_nesterov=False)
_declare("SparseApplyMomentum", "T T T T Tindices T", use_nesterov=False)
_declare("SparseApplyAdagrad", "T T T T Tindices")
_declare("SparseApplyAdadelta", "T T T T T T T Tindices")
_declare("SparseApplyRMSProp", "T T T T T T T T Tindices")
_declare("SparseApplyCenteredRMSProp", "T T T T T T T T T Tindices")
