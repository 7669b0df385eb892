"""Runs a GraphDef by the rules of TensorFlow's executor, taking the ready nodes in a random order.

It knows nothing of the order built. An Identity of a variable, and the result of a write, share the variable's memory.
"""

import functools
from collections import Counter, defaultdict

import numpy as np

import tensor_stream as tf
from tensor_stream._src.formats.graphdef.nodes import source_of

DEAD = object()


class Memory:
    """A variable's array, which writes change in place."""

    value = None


def read(x):
    if isinstance(x, Memory) and x.value is None:
        raise tf.errors.FailedPreconditionError(None, None, "uninitialized")
    return x.value if isinstance(x, Memory) else x


def assign(variable, value):
    if variable.value is None:
        variable.value = np.array(value)
    variable.value[...] = value
    return [variable]


def check(node, condition, *_):
    if not condition:
        raise tf.errors.InvalidArgumentError(None, None, f"{node.name} failed")
    return []


WRITES = {
    "Assign": lambda variable, x: assign(variable, read(x)),
    "AssignAdd": lambda variable, x: assign(variable, read(variable) + read(x)),
    "AssignSub": lambda variable, x: assign(variable, read(variable) - read(x)),
    "ApplyGradientDescent": lambda variable, rate, grad: assign(variable, read(variable) - read(rate) * read(grad)),
    "IsVariableInitialized": lambda variable: [variable.value is not None],
    "RefEnter": lambda variable: [variable],
    "RefSwitch": lambda variable, side: [DEAD, variable] if side else [variable, DEAD],
}
KERNELS = {
    **dict.fromkeys(("Identity", "IdentityN", "Enter", "Exit", "NextIteration", "LoopCond"), lambda node, *xs: xs),
    "NoOp": lambda node: [],
    "Const": lambda node: [tf.make_ndarray(node.attr["value"].tensor)],
    "DeepCopy": lambda node, x: [np.array(x)],
    "Switch": lambda node, x, side: [DEAD, x] if side else [x, DEAD],
    "Assert": check,
    "EmptyTensorList": lambda node, *_: [()],
    "TensorListPushBack": lambda node, items, x: [(*items, x)],
    "TensorListGetItem": lambda node, items, at, _: [items[at]],
    "TensorListConcat": lambda node, items: [np.concatenate(items)],
}


@functools.cache
def pure_kernel(serialized, dtypes):
    with tf.Graph().as_default() as graph:
        node = tf.NodeDef.FromString(serialized)
        inputs = [tf.placeholder(dtype, name=f"input{at}") for at, dtype in enumerate(dtypes)]
        node.input[:] = [x.op.name for x in inputs]
        graph_def = tf.GraphDef(node=[*graph.as_graph_def().node, node])
        [op] = tf.import_graph_def(graph_def, {x.name: x for x in inputs}, ["node"])
    session = tf.Session(graph=graph, evaluator="reference")
    return lambda *values: [np.array(y) for y in session.run(op.outputs, dict(zip(inputs, values)))]


class Executor:
    def __init__(self, graph_def, rng):
        self.nodes, self.rng, self.memory = {node.name: node for node in graph_def.node}, rng, defaultdict(Memory)

    def run(self, fetches, feeds=None):
        names = [fetches] if isinstance(fetches, str) else fetches
        results = Run(self, [source_of(name)[0] for name in names], feeds or {}).finish()
        return [np.array(read(results[name[:-2]][0])) if name.endswith(":0") else None for name in names]


class Run:
    """A tag says which iterations of which loops a value belongs to: ((frame name, iteration), ...)."""

    def __init__(self, executor, targets, feeds):
        self.executor, self.feeds, self.temporaries = executor, feeds, set()
        self.sources, self.users, pending = {}, defaultdict(list), list(targets)
        while pending:
            if (name := pending.pop()) not in self.sources:
                self.sources[name] = list(map(source_of, executor.nodes[name].input))
                for at, (source, index) in enumerate(self.sources[name]):
                    self.users[source].append((name, at, index))
                    pending.append(source)
        self.ready = [(name, (), {}) for name, sources in self.sources.items() if not sources]
        self.arrived, self.started, self.results = defaultdict(dict), set(), {}
        self.invariants, self.iterations, self.entered = defaultdict(list), Counter(), Counter()
        nodes = map(executor.nodes.get, self.sources)
        self.entrances = Counter(node.attr["frame_name"].s for node in nodes if node.op.endswith("Enter"))

    def finish(self):
        while self.ready:
            # With parallel_iterations=1, an iteration starts only when nothing else is left to do in the last one.
            free = [at for at, (name, tag, _) in enumerate(self.ready) if not self._must_wait(name, tag)]
            self._fire(*self.ready.pop(self.executor.rng.choice(free)))
        return self.results

    def _must_wait(self, name, tag):
        if self.executor.nodes[name].op != "NextIteration":
            return False
        is_busy = any(
            other[: len(tag)] == tag and (other != tag or self.executor.nodes[each].op != "NextIteration")
            for each, other, _ in self.ready
        )
        return is_busy or self.entered[(*tag[:-1], tag[-1][0])] < self.entrances[tag[-1][0]]

    def _fire(self, name, tag, arrived):
        node = self.executor.nodes[name]
        if node.op == "Merge":
            outputs = [x for x in arrived.values() if x is not DEAD][:1] or DEAD
        elif any(x is DEAD for x in arrived.values()):
            outputs = DEAD
        else:
            outputs = self._compute(node, [arrived[at] for at, x in enumerate(self.sources[name]) if x[1] is not None])
        if node.op.endswith("Enter"):
            frame = (*tag, node.attr["frame_name"].s)
            self.entered[frame] += 1
            self.iterations[frame] = max(self.iterations[frame], 1)
            count = self.iterations[frame] if node.attr["is_constant"].b else 1
            self.invariants[frame] += [(name, outputs)] * node.attr["is_constant"].b
            for iteration in range(count):
                self._send(name, (*tag, (frame[-1], iteration)), outputs)
        elif node.op == "NextIteration" and outputs is not DEAD:
            frame, later = (*tag[:-1], tag[-1][0]), (*tag[:-1], (tag[-1][0], tag[-1][1] + 1))
            if self.iterations[frame] == later[-1][1]:
                self.iterations[frame] += 1
                for invariant, value in self.invariants[frame]:
                    self._send(invariant, later, value)
            self._send(name, later, outputs)
        elif node.op == "Exit":
            is_skipped = self.results.get((self.sources[name][0][0], tag)) is DEAD  # the whole loop is
            if outputs is not DEAD or is_skipped:
                self._send(name, tag[:-1], outputs)
        elif node.op != "NextIteration":
            self._send(name, tag, outputs)

    def _compute(self, node, inputs):
        if node.op == "VariableV2":
            return [self.executor.memory[node.name]]
        if node.op == "Placeholder":
            return [self.feeds[f"{node.name}:0"]]
        if node.op == "TemporaryVariable":
            if (key := node.attr["var_name"].s) in self.temporaries:
                raise tf.errors.AlreadyExistsError(None, None, key.decode())
            self.temporaries.add(key)
            return [None]
        if node.op in WRITES:
            return WRITES[node.op](*inputs)
        values = list(map(read, inputs))
        if node.op in KERNELS:
            return KERNELS[node.op](node, *values)
        attrs = {key: value for key, value in node.attr.items() if not key.startswith("_")}
        serialized = tf.NodeDef(name="node", op=node.op, attr=attrs).SerializeToString(deterministic=True)
        return pure_kernel(serialized, tuple(np.asarray(x).dtype for x in values))(*values)

    def _send(self, name, tag, outputs):
        self.results[(name, tag) if tag else name] = outputs
        for user, at, index in self.users[name]:
            arrived, sources = self.arrived[user, tag], self.sources[user]
            arrived[at] = DEAD if outputs is DEAD else True if index is None else outputs[index]
            is_ready = len(arrived) == len(sources)
            if self.executor.nodes[user].op == "Merge":
                data = {at: x for at, x in arrived.items() if sources[at][1] is not None}
                has_controls = all(at in arrived for at, (_, index) in enumerate(sources) if index is None)
                is_loop = self.executor.nodes[sources[0][0]].op == "Enter" and len(sources) == 2
                is_ready |= has_controls and (is_loop or any(x is not DEAD for x in data.values()))
                arrived = data
            if is_ready and (user, tag) not in self.started:
                self.started.add((user, tag))
                self.ready.append((user, tag, dict(arrived)))
