"""Writing graphs as the Ruby gem does."""

import numpy as np
import yaml


def ruby(op, name, *inputs, **attrs):
    attrs = {f":{key}": value for key, value in attrs.items()}
    return {":op": f":{op}", ":name": name, ":data_type": ":unknown", ":inputs": list(inputs), ":attrs": attrs}


def ruby_const(name, value, dtype="float32"):
    return ruby("const", name, value=value, data_type=f":{dtype}", shape=list(np.shape(value)))


def write_ruby(path, nodes):
    path.write_text(yaml.safe_dump(nodes, explicit_start=True))
    return path
