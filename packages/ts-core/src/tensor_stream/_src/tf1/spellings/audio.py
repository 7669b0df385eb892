"""WAV files, spectrograms and cepstral coefficients."""

from ...namespaces import names_in, on_first_use

__getattr__ = on_first_use(
    __name__,
    **names_in("_src.ops.io.audio", "audio_spectrogram decode_wav encode_wav mfcc"),
)

__all__: list[str] = []
