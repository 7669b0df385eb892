"""Operations, by family. Each op's function, shape rule, gradient and decomposition stand together.

A family imports only those before it: basic, array, math, linalg, random, flow, state, convolution, nn, image, io.
"""
