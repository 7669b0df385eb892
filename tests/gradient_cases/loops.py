# A loop's gradient has none of its own, so these are checked to the first order, in tests/evaluators/test_loops.py.
CASES = {}
NOT_DIFFERENTIABLE = {"While", "WhileGrad"}
