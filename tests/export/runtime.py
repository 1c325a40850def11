"""Runs graphs for the tests, in a process that can import only onnxruntime and NumPy.

It reads pickled pairs of a graph and a list of inputs, and answers each pair.
"""

import pickle
import sys

if __name__ == "__main__":
    sys.modules.update(dict.fromkeys(["sksparse_dnn", "sklearn", "scipy", "pandas"]))
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    while sys.stdin.buffer.peek(1):
        graph, feeds = pickle.load(sys.stdin.buffer)
        try:
            session = onnxruntime.InferenceSession(graph, options)
            answer = [session.run(None, feed) for feed in feeds]
        except Exception as error:
            answer = str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
