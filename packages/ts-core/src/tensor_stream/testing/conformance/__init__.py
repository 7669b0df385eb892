"""The conformance suite: `pytest --pyargs tensor_stream.testing --evaluator NAME`."""
