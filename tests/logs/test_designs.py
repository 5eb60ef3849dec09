"""The choice among designs."""

import numpy as np

from mdrgen.learn.fit.designs import Design, choose


def design(size, columns, cost, folds):
    return Design(0, (), size, columns, cost, np.ones(2), np.array(folds) / 5)


def test_a_gain_from_one_block_of_time_does_not_buy_a_much_larger_design():
    small = design(1, 1, 0.1, [0.9] * 5)
    lucky = design(40, 3, 1.2, [0.9, 0.89, 0.9, 0.91, 1.0])
    steady = design(40, 3, 1.2, [0.92] * 5)
    assert choose([small, lucky], None, series=True) is small
    assert choose([small, lucky], None, series=False) is lucky
    assert choose([small, steady], None, series=True) is steady
