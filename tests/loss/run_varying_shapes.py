"""Script: run the fused loss on 40 shapes, eagerly, in one graph, and in a graph traced for each shape."""

import numpy as np
import tensorflow as tf

from tests.loss.cases import compute_loss_and_gradients, make_case


def run_step(variables, targets):
    return compute_loss_and_gradients("fused", variables, targets)


sizes = np.random.default_rng(0).integers([2, 10, 1], [9, 180, 60], (40, 3))
cases = [make_case("fused", [t] * b, [u] * b) for b, t, u in sizes]
signature = [
    [tf.TensorSpec(shape) for shape in ([None, None, 8], [None, None, 8], [8, 6], [6])],
    [tf.TensorSpec(shape, tf.int32) for shape in ([None, None], [None], [None])],
]

for function, case_count in [
    (run_step, 40),
    (tf.function(run_step, signature), 40),
    (tf.function(run_step), 3),
]:
    for case in cases[:case_count]:
        function(case.variables, case.targets)
