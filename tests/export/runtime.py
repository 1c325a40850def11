"""Runs graphs for the tests, in a process that can't import this package.

It reads pickled pairs of a graph and a list of inputs, and answers each pair. Where
onnxruntime has no build, onnx's reference evaluator takes its place.
"""

import pickle
import sys
from importlib.util import find_spec


def load(graph):
    if find_spec("onnxruntime") is None:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(graph)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(["sksparse_dnn", "sklearn", "scipy", "pandas"]))
    while sys.stdin.buffer.peek(1):
        graph, feeds = pickle.load(sys.stdin.buffer)
        try:
            session = load(graph)
            answer = [session.run(None, feed) for feed in feeds]
        except Exception as error:
            answer = f"{error!r}, from {error.__cause__!r}"
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
