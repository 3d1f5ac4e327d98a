"""The models inside scikit-learn's meta-estimators."""

from typing import Any

from sklearn import get_config

from ...adapter import Part, exact_name, inherits

# Their `estimators_` all see the same columns as they do.
_ENSEMBLES = {
    f"{family}{task}"
    for family in ("Voting", "Stacking", "AdaBoost", "MultiOutput")
    for task in ("Classifier", "Regressor")
} | {"OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier"}
_HOLDERS = {
    "FixedThresholdClassifier",
    "TunedThresholdClassifierCV",
    "SelfTrainingClassifier",
    "RANSACRegressor",
}
# Later links also get the earlier ones' predictions, so only the first is followed.
_CHAINS = ("RegressorChain", "ClassifierChain")


def parts(model: Any) -> list[Part]:
    name = exact_name(model)
    if inherits(model, "Pipeline"):
        return [_final_step(model)]
    if inherits(model, "BaseSearchCV"):
        best = getattr(model, "best_estimator_", model.estimator)
        return [Part(best, is_whole=bool(name), prefix="")]
    if inherits(model, "TransformedTargetRegressor"):
        inner = getattr(model, "regressor_", model.regressor)
        return [] if inner is None else [Part(inner, prefix="", parameter="regressor")]
    if name == "FrozenEstimator":
        return [Part(model.estimator, is_whole=True)]
    if name in _HOLDERS:  # a fixed threshold can hold a fitted model, and be unfitted
        return [Part(getattr(model, "estimator_", model.estimator))]
    if name == "CalibratedClassifierCV":
        folds = getattr(model, "calibrated_classifiers_", [])
        return [Part(fold.estimator) for fold in folds]
    if name in ("RFE", "RFECV") and hasattr(model, "estimator_"):
        return [Part(model.estimator_, (model.get_support(indices=True),))]
    if name in ("BaggingClassifier", "BaggingRegressor") and "estimators_" in vars(
        model
    ):
        pairs = zip(model.estimators_, model.estimators_features_, strict=True)
        return [Part(member, (columns,)) for member, columns in pairs]
    if name in _ENSEMBLES or name in _CHAINS:
        members = getattr(model, "estimators_", [])
        return [Part(member) for member in members[: 1 if name in _CHAINS else None]]
    return []


def reads_input(model: Any) -> bool:
    name = exact_name(model)
    if not name or name in _CHAINS or not parts(model):
        return True
    return bool(getattr(model, "passthrough", False))


def _final_step(pipeline: Any) -> Part:
    *front, (name, final) = pipeline.steps
    # Placeholders such as "passthrough" do nothing, and samplers act only in `fit`.
    steps = tuple(
        step
        for _, step in front
        if hasattr(step, "transform") and not hasattr(step, "fit_resample")
    )
    prefix = "" if get_config()["enable_metadata_routing"] else f"{name}__"
    return Part(final, steps, bool(exact_name(pipeline)), prefix, name)
