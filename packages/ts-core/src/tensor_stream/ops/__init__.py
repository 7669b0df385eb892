"""Operations, by family. Each op's function, shape rule, gradient and decomposition stand together."""
