"""Script: check every loss under `MirroredStrategy`, where the replicas' shapes differ."""

import tensorflow as tf

from tests.loss.cases import (
    LOSS_KINDS,
    assert_results_close,
    compute_expected,
    compute_loss_and_gradients,
    make_case,
)

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


def check_loss(kind):
    cases = [make_case(kind), make_case(kind, (5, 12), (7, 2), seed=1)]

    def get_replica_inputs(context):
        case = cases[context.replica_id_in_sync_group]
        return tf.nest.map_structure(tf.constant, (case.variables, case.targets))

    run_step = tf.function(
        lambda inputs: strategy.run(lambda *arguments: compute_loss_and_gradients(kind, *arguments), inputs)
    )
    results = run_step(strategy.experimental_distribute_values_from_function(get_replica_inputs))
    for result, case in zip(strategy.experimental_local_results(results), cases, strict=True):
        assert_results_close(result, compute_expected(case))


for kind in LOSS_KINDS:
    check_loss(kind)
