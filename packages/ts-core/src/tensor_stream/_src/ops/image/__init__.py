"""Decoding, resizing, cropping and recolouring images."""
