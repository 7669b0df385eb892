"""Reading and writing PNG and JPEG files. Running these ops needs the `images` extra."""

from .ops.images import decode_jpeg, decode_png, encode_png

__all__ = ["decode_jpeg", "decode_png", "encode_png"]
