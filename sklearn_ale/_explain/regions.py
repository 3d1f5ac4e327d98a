"""Find the groups of rows in which a feature's effect differs, for ``by="auto"``.

Half of a bounded sample of rows chooses each split, and the other half has to confirm
it. The regions are then groups like any others, and get their curves from all their
rows.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._data.keys import stand_ins
from .._estimate.rows import RowEffects
from .._estimate.splits import best_split, confirm, greatest_gain, regional_changes
from .._estimate.tally import ratio, sum_by
from .._grid.axis import Axis, Term
from .._result.effect import Effect
from .._result.rules import Condition, region_numbers
from .._scan.points import in_row_order, keep_rows
from .._scan.scanner import Scanner
from .effects import add_groups
from .estimates import Estimates
from .fit import contributions
from .splitters import Splitter
from .study import Study
from .totals import row_effects, rows_differ

_ROWS = 8_192
# A split must explain this share of the model's variance, by so many standard errors.
_NOTICEABLE, _STANDARD_ERRORS = 0.01, 3
Rule = list[Condition]


class _Split(NamedTuple):
    gain: float
    condition: Condition


class _Offer(NamedTuple):
    """One curve's regions: each row's, and what their curves would change there."""

    rules: list[Rule]
    numbers: np.ndarray
    change: np.ndarray


class RegionFinder:
    def __init__(self, study: Study, scanner: Scanner) -> None:
        self.options, self.scanner = study.options, scanner
        self.rows = stand_ins(scanner.sample, scanner.row_keys, _ROWS)
        self.weights = np.asarray(self.rows.weights)
        self.predictions = in_row_order(scanner.scan([((), keep_rows)], self.rows)[0])
        self.scatter = self._squares(self.predictions).sum()
        self.splitters = {}
        for index in study.other_features():
            column = self.rows.column(index)
            is_categorical = study.roles.is_categorical(index, column)
            self.splitters[index] = Splitter(
                index, study.index.name(index), column, is_categorical
            )

    def add_regions(
        self,
        effects: Mapping[Term, Effect],
        coarse: Mapping[Term, Axis],
        as_model: bool,
    ) -> list[tuple[Estimates, dict[Term, Effect]]]:
        """Give curves their regions. Returns each such curve with its estimates.

        An interaction shows in the regions of both its features. So if the effects are
        to add up `as_model`, a curve gets regions only if the others still need them.
        """
        for term in coarse.keys() & effects.keys():
            effects[term].regions, effects[term].by = {}, "auto"
        terms = [
            t for t, effect in effects.items() if t in coarse and rows_differ(effect)
        ]
        local = dict(
            zip(
                terms,
                row_effects(self.scanner, self.rows, [coarse[t] for t in terms]),
                strict=True,
            )
        )
        rules = {
            t: own for t in terms if (own := self._grow(local[t], {t[0].index}))[1:]
        }
        if not as_model:
            return [self._compute(term, effects[term], rules[term]) for term in rules]
        left = self.predictions - sum(contributions([*effects.values()], self.rows))
        done = []
        for term, offer in self._best_together(rules, local, left).items():
            (before,) = contributions([effects[term]], self.rows)
            done.append(self._compute(term, effects[term], offer.rules))
            left = self._fit_offsets(effects[term], left, before, offer.numbers)
        return done

    def _best_together(
        self,
        rules: dict[Term, list[Rule]],
        local: dict[Term, RowEffects],
        left: np.ndarray,
    ) -> dict[Term, _Offer]:
        """A curve may have spent a split on an interaction that another can show."""

        def offer(term: Term, own: list[Rule]) -> _Offer:
            numbers = region_numbers(own, self.rows)
            return _Offer(own, numbers, regional_changes(local[term], numbers))

        offers = {term: offer(term, own) for term, own in rules.items()}
        gain, chosen = self._in_turn(offers, left)
        for term in list(chosen):
            later = {own.position for rule in rules[term] for own in rule[1:]}
            for other in sorted(
                later & {t[0].index for t in rules} - {rules[term][0][0].position}
            ):
                own = self._grow(local[term], {term[0].index, other})
                tried = (
                    self._in_turn(offers | {term: offer(term, own)}, left)
                    if own[1:]
                    else (0, {})
                )
                if tried[0] > gain + 1e-9:
                    gain, chosen = tried
                    offers |= chosen
        return chosen

    def _in_turn(
        self, offers: dict[Term, _Offer], left: np.ndarray
    ) -> tuple[float, dict[Term, _Offer]]:
        """Take the offer that adds most to r2, for as long as one adds enough."""
        total, chosen = 0.0, {}
        while gains := {
            t: self._gain(left, own) for t, own in offers.items() if t not in chosen
        }:
            term = max(gains, key=lambda t: round(gains[t], 9))
            if gains[term] < _NOTICEABLE / 2:
                break
            chosen[term], total = offers[term], total + gains[term]
            left = left - chosen[term].change
            left = (
                left - self._means(left, chosen[term].numbers)[:, chosen[term].numbers]
            )
        return total, chosen

    def _grow(self, effects: RowEffects, barred: set[int]) -> list[Rule]:
        """Split the region that gains most, as long as any split holds."""
        splitters = [
            own for own in self.splitters.values() if own.position not in barred
        ]
        if greatest_gain(effects) < _NOTICEABLE * self.scatter:
            return [[]]
        rules: list[Rule] = [[]]
        splits = [self._split([], effects, splitters) if splitters else None]
        while len(rules) < self.options.max_regions and any(splits):
            at = int(np.argmax([split.gain if split else 0 for split in splits]))
            condition = splits[at].condition  # type: ignore[union-attr]
            rules[at : at + 1] = parts = [
                [*rules[at], c] for c in (condition, condition.opposite())
            ]
            is_last = len(rules) == self.options.max_regions
            splits[at : at + 1] = [
                None if is_last else self._split(own, effects, splitters)
                for own in parts
            ]
        return rules

    def _split(
        self, rule: Rule, effects: RowEffects, splitters: list[Splitter]
    ) -> _Split | None:
        is_inside = np.ones(len(self.rows), dtype=bool)
        for own in rule:
            is_inside &= own.holds(self.splitters[own.position].column)
        is_even = np.arange(len(self.rows)) % 2 == 0
        chosen, other = (
            effects.within(is_inside & half) for half in (is_even, ~is_even)
        )
        if not (len(chosen.rows) and len(other.rows)):
            return None
        bins = np.array([own.bins for own in splitters])
        best, goes_left, gain = best_split(
            chosen, bins, np.array([own.is_numeric for own in splitters])
        )
        if 2 * gain <= _NOTICEABLE / 2 * self.scatter:
            return None
        splitter, is_left = splitters[best], goes_left[bins[best]]
        gain, error = confirm(chosen, other, is_left)
        if gain <= max(_NOTICEABLE * self.scatter, _STANDARD_ERRORS * error):
            return None
        if splitter.is_numeric:  # look closer, around the bound that was found
            bound = np.argmin(goes_left)
            finer = splitter.quantile_bins(
                is_inside & (abs(bins[best] - bound + 0.5) < 1)
            )
            is_left = best_split(
                effects.within(is_inside), finer[None], np.array([True])
            )[1][finer]
        return _Split(gain, splitter.condition(is_left, is_inside))

    def _compute(
        self, term: Term, effect: Effect, rules: list[Rule]
    ) -> tuple[Estimates, dict[Term, Effect]]:
        effect.regions = {self._in_words(rule): rule for rule in rules}
        groups = effect.region_of(self.scanner.sample).astype(np.uint8)
        scanner = self.scanner.relabelled(
            groups=groups, group_labels=tuple(effect.regions)
        )
        estimates = Estimates(scanner, self.options, [term])
        add_groups(estimates, {term: effect})
        return estimates, {term: effect}

    def _in_words(self, rule: Rule) -> str:
        positions = dict.fromkeys(own.position for own in rule)
        return " and ".join(
            self.splitters[at].in_words([own for own in rule if own.position == at])
            for at in positions
        )

    def _gain(self, left: np.ndarray, offer: _Offer) -> float:
        """What the shapes of regional curves would add to r2."""
        before, after = (
            self._squares(own, offer.numbers).sum()
            for own in (left, left - offer.change)
        )
        return (before - after) / self.scatter

    def _fit_offsets(
        self, effect: Effect, left: np.ndarray, before: np.ndarray, regions: np.ndarray
    ) -> np.ndarray:
        """Put each region's curve at the height that fits. Return what is then left."""
        after = left + before - next(contributions([effect], self.rows))
        means = self._means(after, regions) - self._means(after, 0 * regions)
        gains = self._squares(left) - self._squares(after - means[:, regions])
        for region, part in enumerate(effect.groups.values()):
            part.offset = means[:, region]
            part.r2_gain = float(gains[regions == region].sum() / self.scatter)
        return after - means[:, regions]

    def _means(self, values: np.ndarray, regions: np.ndarray) -> np.ndarray:
        size = regions.max() + 1
        return ratio(
            sum_by(regions, values * self.weights, size),
            np.bincount(regions, self.weights),
        )

    def _squares(
        self, values: np.ndarray, regions: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's weighted squared distance from the mean, or from its region's."""
        regions = (
            np.zeros(len(self.rows), dtype=np.intp) if regions is None else regions
        )
        return ((values - self._means(values, regions)[:, regions]) ** 2).sum(
            axis=0
        ) * self.weights
