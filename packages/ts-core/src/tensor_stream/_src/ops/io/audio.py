"""WAV files, spectrograms and cepstral coefficients, on the host. Sound is [samples, channels], from -1 to 1."""

import io
import wave
from typing import Any, NamedTuple

import numpy as np

from ...graph import dtypes
from ...graph.dtypes import Array
from ...graph.tensor import Spec, Tensor
from ...ir.file_form import FileForm
from ..basic.callbacks import box
from ..basic.sources import convert_to_tensor
from .host_ops import host_op, scalar_of

_FLOAT = frozenset({dtypes.float32})
_FULL_SCALE = 2**15
_LEAST_ENERGY = 1e-12


class DecodedWav(NamedTuple):
    audio: Tensor
    sample_rate: Tensor


def _sizes(x: Spec, rank: int) -> tuple[Any, ...]:
    if x.shape is not None and len(x.shape) != rank:
        raise ValueError(f"expected {rank} axes, but got {x}")
    return x.shape or (None,) * rank


def _wav_specs(contents: Spec, desired_channels: int, desired_samples: int) -> list[Spec]:
    sizes = tuple(None if size < 0 else size for size in (desired_samples, desired_channels))
    return [Spec(dtypes.float32, sizes), Spec(dtypes.int32, ())]


@host_op("DecodeWav", _wav_specs, FileForm(desired_channels=-1, desired_samples=-1))
def DECODE_WAV(contents: Array, desired_channels: int, desired_samples: int) -> list[Array]:
    try:
        with wave.open(io.BytesIO(scalar_of(contents, "contents"))) as file:
            channels, width, rate, count, *_ = file.getparams()
            data = file.readframes(count)
    except (wave.Error, EOFError, RuntimeError) as error:
        raise ValueError(f"this is not a WAV file of PCM samples: {error}") from error
    if width != 2:
        raise ValueError(f"a WAV file must have 16-bit samples, not {8 * width}-bit ones")
    if len(data) < count * channels * width:
        raise ValueError(f"the WAV file ends before its {count} samples do")
    sound = np.frombuffer(data, np.int16).reshape(count, channels) / np.float32(_FULL_SCALE)
    if desired_samples >= 0:
        sound = np.pad(sound[:desired_samples], [(0, max(desired_samples - count, 0)), (0, 0)])
    if desired_channels >= 0:
        sound = sound.take(np.arange(desired_channels), 1, mode="clip")
    return [sound, np.array(rate, np.int32)]


def decode_wav(
    contents: Any, desired_channels: int = -1, desired_samples: int = -1, name: str | None = None
) -> DecodedWav:
    """The `audio` and `sample_rate` of a 16-bit WAV file. It is padded with silence, and with its last channel."""
    sizes: Any = {"desired_channels": int(desired_channels), "desired_samples": int(desired_samples)}
    return DecodedWav(*DECODE_WAV.build_operation(convert_to_tensor(contents), name=name, **sizes).outputs)


@host_op("EncodeWav", lambda audio, rate: Spec(dtypes.string, ()), FileForm("float32 int32"), _FLOAT)
def ENCODE_WAV(audio: Array, rate: Array) -> list[Array]:
    if audio.ndim != 2 or not audio.shape[1]:
        raise ValueError(f"audio must be [samples, channels], but has the shape {list(audio.shape)}")
    samples = np.trunc(audio.astype(np.float64) * _FULL_SCALE + np.copysign(0.5, audio))
    contents, sample_rate = io.BytesIO(), scalar_of(rate, "sample_rate", least=1)
    with wave.open(contents, "wb") as file:
        file.setparams((audio.shape[1], 2, sample_rate, len(audio), "NONE", ""))
        file.writeframes(samples.clip(-_FULL_SCALE, _FULL_SCALE - 1).astype(np.int16).tobytes())
    return [box(contents.getvalue())]


def encode_wav(audio: Any, sample_rate: Any, name: str | None = None) -> Tensor:
    """The bytes of a 16-bit WAV file."""
    operands = convert_to_tensor(audio, dtypes.float32), convert_to_tensor(sample_rate, dtypes.int32)
    return ENCODE_WAV.build(*operands, name=name)


def _fft_length(window_size: int) -> int:
    return 1 << (window_size - 1).bit_length()


def _spectrogram_shape(sound: Spec, window_size: int, stride: int, magnitude_squared: bool) -> Spec:
    if window_size < 2 or stride < 1:
        raise ValueError(f"window_size must be at least 2 and stride at least 1, not {window_size} and {stride}")
    samples, channels = _sizes(sound, 2)
    frames = None if samples is None else max((samples - window_size) // stride + 1, 0)
    return Spec(dtypes.float32, (channels, frames, _fft_length(window_size) // 2 + 1))


@host_op("AudioSpectrogram", _spectrogram_shape, FileForm(magnitude_squared=False), _FLOAT)
def AUDIO_SPECTROGRAM(sound: Array, window_size: int, stride: int, magnitude_squared: bool) -> list[Array]:
    places = np.arange(0, len(sound) - window_size + 1, stride)[:, None] + np.arange(window_size)
    magnitudes = np.abs(np.fft.rfft(sound.T[:, places] * np.hanning(window_size + 1)[:-1], _fft_length(window_size)))
    return [np.ascontiguousarray(magnitudes**2 if magnitude_squared else magnitudes, np.float32)]


def audio_spectrogram(
    input: Any, window_size: int, stride: int, magnitude_squared: bool = False, name: str | None = None
) -> Tensor:
    """The magnitudes of Hann windows' Fourier transforms, as [channels, windows, frequencies]."""
    attrs: Any = {"window_size": int(window_size), "stride": int(stride), "magnitude_squared": bool(magnitude_squared)}
    return AUDIO_SPECTROGRAM.build(convert_to_tensor(input, dtypes.float32), name=name, **attrs)


def _mel_filters(bins: int, rate: int, lowest: float, highest: float, count: int) -> Array:
    """Triangles that are evenly spaced on the mel scale, as [bins, count]."""
    spacing, places = rate / 2 / (bins - 1), np.arange(bins)
    mels, low, high = (np.log1p(np.divide(hertz, 700)) for hertz in (places * spacing, lowest, highest))
    position = (mels - low) / (high - low) * (count + 1)
    is_used = (places >= int(1.5 + lowest / spacing)) & (places <= int(highest / spacing))
    return np.where(is_used[:, None], np.maximum(1 - np.abs(position[:, None] - np.arange(1, count + 1)), 0), 0)


def _mfcc_shape(spectrogram: Spec, rate: Spec, dct_coefficient_count: int, **attrs: Any) -> Spec:
    if not 1 <= dct_coefficient_count <= attrs["filterbank_channel_count"]:
        raise ValueError(f"dct_coefficient_count must be from 1 to the number of filters, not {dct_coefficient_count}")
    if not 0 <= attrs["lower_frequency_limit"] < attrs["upper_frequency_limit"]:
        raise ValueError("lower_frequency_limit must be from 0 to below upper_frequency_limit")
    return Spec(dtypes.float32, (*_sizes(spectrogram, 3)[:2], dct_coefficient_count))


@host_op(
    "Mfcc",
    _mfcc_shape,
    FileForm(
        "float32 int32",
        upper_frequency_limit=4000.0,
        lower_frequency_limit=20.0,
        filterbank_channel_count=40,
        dct_coefficient_count=13,
    ),
    _FLOAT,
)
def MFCC(
    spectrogram: Array,
    rate: Array,
    upper_frequency_limit: float,
    lower_frequency_limit: float,
    filterbank_channel_count: int,
    dct_coefficient_count: int,
) -> list[Array]:
    if spectrogram.shape[2] < 2:
        raise ValueError("a spectrogram needs at least two frequencies")
    count, limits = filterbank_channel_count, (lower_frequency_limit, upper_frequency_limit)
    filters = _mel_filters(spectrogram.shape[2], scalar_of(rate, "sample_rate", least=1), *limits, count)
    cosines = np.cos(np.pi / count * np.outer(np.arange(count) + 0.5, np.arange(dct_coefficient_count)))
    energies = np.maximum(np.sqrt(spectrogram) @ filters, _LEAST_ENERGY)
    return [(np.log(energies) @ cosines * np.sqrt(2 / count)).astype(np.float32)]


def mfcc(
    spectrogram: Any,
    sample_rate: Any,
    upper_frequency_limit: float = 4000,
    lower_frequency_limit: float = 20,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
    name: str | None = None,
) -> Tensor:
    """The mel-frequency cepstral coefficients of each window of an `audio_spectrogram` with `magnitude_squared`."""
    return MFCC.build(
        convert_to_tensor(spectrogram, dtypes.float32),
        convert_to_tensor(sample_rate, dtypes.int32),
        upper_frequency_limit=float(upper_frequency_limit),
        lower_frequency_limit=float(lower_frequency_limit),
        filterbank_channel_count=int(filterbank_channel_count),
        dct_coefficient_count=int(dct_coefficient_count),
        name=name,
    )
