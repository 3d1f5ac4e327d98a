"""Find the groups of rows in which a feature's effect differs, for ``by="auto"``.

Half of a bounded sample of rows chooses each split, and the other half has to confirm
it. The regions are then groups like any others, and get their curves from all their
rows.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..._data.sample import Sample
from ..._estimate.tally import ratio, sum_by
from ..._explain.finishing import Effects, group_effects
from ..._explain.scanning import Scan, scan_again
from ..._explain.versions import regions_as_groups
from ..._features.feature import Feature
from ..._grid.axis import Term
from ..._result.bunch import ALEResult, updated
from ..._result.rules import Condition, region_numbers
from ..._result.surrogate import Surrogate
from ..._scan.points import in_row_order, keep_rows
from .conditions import Splitter
from .local import LocalEffects
from .splits import best_split, confirm, greatest_gain, regional_changes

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
    """Works on a subsample of the `rows`, which it may split by any of `features`."""

    def __init__(self, scan: Scan, rows: Sample, features: Sequence[Feature]) -> None:
        study = scan.plan.study
        self.scan, self.options, self.find = scan, study.options, study.catalog.find
        self.rows, self.weights = rows, rows.weights_or_ones
        self.predictions = in_row_order(scan.scanner.scan([((), keep_rows)], rows)[0])
        self.scatter = self._squares(self.predictions).sum()
        columns = {feature: feature.read(rows) for feature in features}
        self.splitters = {
            f.name: Splitter(f.name, column, study.is_categorical(f, column))
            for f, column in columns.items()
        }

    def with_regions(
        self, effects: Effects, local: Mapping[Term, LocalEffects]
    ) -> Effects:
        """Give regions to the curves whose `local` effects have some.

        An interaction shows in the regions of both its features. So if the effects are
        to add up to the model, a curve gets regions only if the others still need them.
        """
        grown = {term: self._grow(local[term], {term[0].name}) for term in local}
        rules = {term: found for term, found in grown.items() if len(found) > 1}
        if not self.scan.plan.as_model:
            return effects | {t: self._compute(t, effects[t], rules[t]) for t in rules}
        left = self.predictions - self._at_rows(*effects.values())
        effects = dict(effects)
        for term, offer in self._best_together(rules, local, left).items():
            regional = self._compute(term, effects[term], offer.rules)
            after = left + self._at_rows(effects[term]) - self._at_rows(regional)
            effects[term], left = self._with_offsets(
                regional, left, after, offer.numbers
            )
        return effects

    def _at_rows(self, *effects: ALEResult) -> np.ndarray:
        return np.asarray(sum(Surrogate(effects, self.find).contributions(self.rows)))

    def _best_together(
        self,
        rules: dict[Term, list[Rule]],
        local: Mapping[Term, LocalEffects],
        left: np.ndarray,
    ) -> dict[Term, _Offer]:
        """A curve may have spent a split on an interaction that another can show."""

        def offer(term: Term, own: list[Rule]) -> _Offer:
            numbers = region_numbers(own, self.rows, self.find)
            return _Offer(own, numbers, regional_changes(local[term], numbers))

        offers = {term: offer(term, own) for term, own in rules.items()}
        gain, chosen = self._in_turn(offers, left)
        for term in list(chosen):
            later = {c.feature for rule in rules[term] for c in rule[1:]}
            later -= {rules[term][0][0].feature}
            for other in (t[0].name for t in rules if t[0].name in later):
                own = self._grow(local[term], {term[0].name, other})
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

    def _grow(self, effects: LocalEffects, barred: set[str]) -> list[Rule]:
        """Split the region that gains most, as long as any split holds."""
        splitters = [s for name, s in self.splitters.items() if name not in barred]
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
        self, rule: Rule, effects: LocalEffects, splitters: list[Splitter]
    ) -> _Split | None:
        is_inside = np.ones(len(self.rows), dtype=bool)
        for condition in rule:
            is_inside &= condition.holds(self.splitters[condition.feature].column)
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

    def _compute(self, term: Term, effect: ALEResult, rules: list[Rule]) -> ALEResult:
        regions = {self._in_words(rule): [c._asdict() for c in rule] for rule in rules}
        effect = updated(effect, regions=regions)
        regional = scan_again(self.scan, [term], regions_as_groups(effect, self.scan))
        return updated(effect, groups=group_effects(regional)[term])

    def _in_words(self, rule: Rule) -> str:
        return " and ".join(
            self.splitters[name].in_words([c for c in rule if c.feature == name])
            for name in dict.fromkeys(c.feature for c in rule)
        )

    def _gain(self, left: np.ndarray, offer: _Offer) -> float:
        """What the shapes of regional curves would add to r2."""
        before, after = (
            self._squares(own, offer.numbers).sum()
            for own in (left, left - offer.change)
        )
        return (before - after) / self.scatter

    def _with_offsets(
        self,
        effect: ALEResult,
        before: np.ndarray,
        after: np.ndarray,
        regions: np.ndarray,
    ) -> tuple[ALEResult, np.ndarray]:
        """Put each region's curve at the height that fits, and return the residuals.

        `before` and `after` are the residuals without the regional curves, and with.
        """
        means = self._means(after, regions) - self._means(after, 0 * regions)
        left = after - means[:, regions]
        gains = np.bincount(regions, self._squares(before) - self._squares(left))
        groups = {
            label: updated(
                part, offset=means[:, i], r2_gain=float(gains[i] / self.scatter)
            )
            for i, (label, part) in enumerate(effect.groups.items())
        }
        return updated(effect, groups=groups), left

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
