"""Errors for the sampling of rows, by a linearised delete-a-group jackknife.

With the model and the grid fixed, an effect is a linear function of a few means over
rows. Rows or clusters are split into independent blocks. Each block's part in the error
of those means is accumulated as the means are, which gives one replicate of the
effect's error. Arrays have the blocks first, and then the outputs.
"""

from dataclasses import replace
from functools import cache
from math import prod

import numpy as np
from scipy.linalg import hadamard

from .._data.sampling import N_BLOCKS
from .._grid.axis import Term
from .._result.bands import Errors
from .accumulation import Averages, Estimate, main_effects
from .tally import Tally, ratio

# The fewest and the most blocks, and about how many sums an effect may take. The noise
# is a mean over the grid, and so needs fewer blocks than a band does.
_FOR_NOISE, _FOR_BAND = (8, 32, 2**13), (32, N_BLOCKS, 2**15)
# So many outputs or groups count as one, so that each has the blocks it has alone.
_FREE_COPIES = 8


def count_blocks(term: Term, n_copies: int, for_band: bool) -> int:
    """A power of two. `n_copies` is how many sums each bin needs, as for outputs."""
    fewest, most, n_sums = _FOR_BAND if for_band else _FOR_NOISE
    n_bins = prod(axis.outside_bin + 1 for axis in term)
    if len(term) == 1:  # even a long curve is small beside a pair
        n_bins = min(n_bins, 256)
    affordable = n_sums // (n_bins * -(-n_copies // _FREE_COPIES))
    return min(max(1 << affordable.bit_length() >> 1, fewest), most)


def cell_errors(averages: Averages, n_blocks: int) -> np.ndarray:
    """Each block's part in the error of each cell's mean. Squares sum to variances."""
    cells = averages.cells
    powers, local = _block_sums(averages.on_grid, n_blocks)
    weights = cells.total(powers[:, :1])
    errors = errors_of_means(cells.total(local), weights)
    concentration = (ratio(weights, averages.cell_weight) ** 2).sum(axis=0)
    if (unseen := _unseen_variance(averages, concentration)).any():
        is_unseen = concentration >= 1 - 1e-9
        is_unseen |= (concentration == 0) & (averages.pooled is not None)
        errors += made_up_errors(averages, unseen, is_unseen, n_blocks)
    if averages.fill is None:
        return errors
    return (errors.reshape(-1, cells.n_cells) @ averages.fill.T).reshape(errors.shape)


def step_errors(estimate: Estimate, n_blocks: int) -> np.ndarray:
    """The same for the means that an estimate rests on, which may be borrowed."""
    if estimate.borrowed:
        return estimate.borrowed.errors(n_blocks)
    return cell_errors(estimate.averages, n_blocks)


def noise_errors(estimate: Estimate) -> np.ndarray:
    """Errors at the points, from the same few blocks with or without a band."""
    n_blocks = count_blocks(estimate.averages.cells.axes, len(estimate.means), False)
    return estimate.averages.accumulate(step_errors(estimate, n_blocks))


def mean_square(averages: Averages, values: np.ndarray) -> np.ndarray:
    """The mean over the rows of squared values at the points, summed over blocks."""
    squares = values**2 @ ratio(averages.point_weight, averages.total_weight)
    return squares.reshape(-1, squares.shape[-1]).sum(axis=0)


def with_noise(estimate: Estimate) -> Estimate:
    """Where no cell has two rows the noise is a guess, and must cost no importance."""
    averages = estimate.averages
    if not (estimate.borrowed or averages.cell_rows.max(initial=0) > 1):
        return estimate
    return replace(estimate, noise=mean_square(averages, noise_errors(estimate)))


def merged_blocks(by_block: np.ndarray, n_blocks: int) -> np.ndarray:
    return by_block.reshape(-1, n_blocks, *by_block.shape[1:]).sum(axis=0)


def made_up_errors(
    averages: Averages, variance: np.ndarray, where: np.ndarray, n_blocks: int
) -> np.ndarray:
    """Independent errors of a given variance, for cells whose rows cannot show one.

    Their signs are columns of a Hadamard matrix, as in balanced repeated replication.
    """
    cells = averages.cells
    order = cells.canonical(cells.cell_shape)
    order = order[where[order]]
    signs, number = np.zeros((n_blocks, 1, cells.n_cells)), np.arange(len(order))
    flips = np.random.default_rng(0).choice([-1, 1], len(order))
    signs[:, 0, order] = _hadamard(n_blocks)[:, number % n_blocks] * flips
    return signs * np.sqrt(variance / n_blocks)


def row_errors(estimate: Estimate) -> Errors:
    """The errors of all that an effect has, from a tally that was made for a band."""
    averages, cells = estimate.averages, estimate.averages.cells
    n_blocks = averages.n_blocks
    corners = cells.centring_hats @ _block_sums(averages.on_grid, n_blocks)[0]
    weights = cells.point_weights(corners)
    errors, borrowed = step_errors(estimate, n_blocks), estimate.borrowed
    if borrowed and borrowed.bias is not None:
        errors = errors + borrowed.bias * _hadamard(n_blocks)[
            1, :, None, None
        ] / np.sqrt(n_blocks)
    errors = averages.accumulate(errors)
    # The rows also weigh what is subtracted: a pair's main effects, and the mean.
    if averages.is_pair:
        steps = (_main_errors(estimate, corners, dimension) for dimension in (0, 1))
        errors -= averages.centre(main_effects(*steps))
    centred = errors - _errors_of_averages(estimate.centred, weights)
    errors = averages.from_origin(centred)
    unplaced = np.zeros((*errors.shape[:2], 3))
    values = np.hstack([estimate.values, np.nan_to_num(estimate.unplaced)])
    if averages.is_pair:
        weights = np.pad(weights, [(0, 0), (0, 3)])
    else:
        powers, local = _block_sums(averages.unplaced, n_blocks)
        unplaced = errors_of_means(local[:, :, 0], powers[:, 0])
        unplaced += errors[..., [cells.axes[0].anchor]]
        if borrowed and borrowed.missing:
            unplaced[..., 0] = (
                borrowed.missing[1](n_blocks) + (errors - centred)[..., 0]
            )
        weights = np.hstack([weights, powers[:, 0]])
    values -= ratio(values @ weights.sum(axis=0), weights.sum())[:, None]
    of_variance = _errors_of_averages(values**2, weights)[..., 0]
    errors = errors.reshape(*errors.shape[:2], *cells.point_shape)
    # A mean square, and no longer a sum, is to give the variance.
    has_rows = weights.any(axis=1)
    parts = (np.sqrt(n_blocks) * part for part in (errors, unplaced, of_variance))
    return Errors(_degrees_of_freedom(weights.sum(axis=1)[has_rows]), *parts)


def _block_sums(tally: Tally, n_blocks: int) -> tuple[np.ndarray, np.ndarray]:
    """The sums of powers, and those of local effects by output and slot."""
    assert tally.blocks is not None
    n_slots, n_outputs, n_bins = tally.mean.shape
    merged = tally.blocks.reshape(len(tally.blocks), -1, n_blocks, n_bins).sum(axis=1)
    powers, local = np.split(merged, [-n_slots * n_outputs])
    local = local.reshape(n_slots, n_outputs, n_blocks, n_bins)
    return powers.swapaxes(0, 1), local.swapaxes(0, 2)


def errors_of_means(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """From weighted sums, (n_blocks, n_outputs, n), and weights, (n_blocks, n)."""
    total = weights.sum(axis=0)
    leverage = ratio(weights, total)[:, None]
    residuals = sums - leverage * sums.sum(axis=0)
    return ratio(residuals, total * _shrinkage(leverage))


def _shrinkage(leverage: np.ndarray) -> np.ndarray:
    """A block pulls the mean to itself, so its residual understates its error (HC2)."""
    return np.sqrt((1 - leverage) * (leverage < 1 - 1e-9))


def _errors_of_averages(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the mean over the rows of fixed values at the points."""
    sums = (weights @ values.T)[..., None]
    return errors_of_means(sums, weights.sum(axis=1, keepdims=True))


def _main_errors(estimate: Estimate, corners: np.ndarray, dimension: int) -> np.ndarray:
    """Of the steps of one of a pair's main effects, with the surface fixed."""
    joint = estimate.averages.cells.step_weights(corners, dimension)
    rises = estimate.averages.rises(estimate.centred, dimension)
    return errors_of_means(np.einsum("bkp,okp->bok", joint, rises), joint.sum(axis=2))


def _unseen_variance(averages: Averages, concentration: np.ndarray) -> np.ndarray:
    """The variance of the cells that have rows in too few blocks to show it.

    `concentration` is the sum of the blocks' squared shares of each cell.
    """
    is_occupied = averages.cell_weight > 0
    has_spread = is_occupied & (concentration < 1 - 1e-9)
    if (pooled := averages.pooled) is not None:
        # A group's effect there could be that of any of the rows.
        guessed = ~is_occupied * (averages.filled_mean - pooled.filled_mean) ** 2
        return ~has_spread * pooled.cell_std**2 + guessed
    is_lone = is_occupied & ~has_spread
    if is_lone.any() and not has_spread.any():
        return is_lone * averages.cell_mean[:, is_lone].var(axis=1, keepdims=True)
    if not is_lone.any() or averages.cell_std.max() <= averages.tally.rounding / 100:
        return np.zeros_like(averages.cell_std)
    variance = ratio(averages.cell_std**2, has_spread * (1 - concentration))
    nearby = variance @ averages.cells.nearest(has_spread, is_lone).T
    # Several rows may share a block by chance, and their own spread still counts.
    within = ratio(averages.cell_std**2, averages.cell_rows - 1)
    return is_lone * np.maximum(nearby, within)


def _degrees_of_freedom(weights: np.ndarray) -> float:
    """Satterthwaite's, since a few heavy blocks may decide the variance."""
    if len(weights) < 2:
        return 1.0
    squares = (weights / weights.max()) ** 2
    return min(len(weights) - 1.0, 2.2 * squares.sum() ** 2 / (squares @ squares))


_hadamard = cache(hadamard)
