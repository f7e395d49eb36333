import numpy as np

from models.manifest import Defaults, Manifest, PartSpec
from models.policy import Policy
from training.policy import choose_thresholds, choose_weights

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.beta(0.15, 0.7, 40_000)
ATTACKS = RANDOM.random(len(SCORES)) < SCORES


def test_thresholds_give_the_promised_precision_and_review_load():
    labelled = SCORES > 0.35
    chosen = choose_thresholds(SCORES, labelled, ATTACKS)
    flagged = labelled & (chosen.flag < SCORES)
    reviewed = ~flagged & (labelled | (chosen.review < SCORES))
    assert 0.8 <= ATTACKS[flagged].mean() < 0.81
    assert 0.045 < reviewed[~ATTACKS].mean() <= 0.05


def test_a_rarer_offence_needs_a_higher_threshold_for_the_same_precision():
    threshold = dict(choose_thresholds(SCORES, SCORES > 0.35, ATTACKS).flag_by_prevalence)[0.02]
    caught, mistaken = ((SCORES[rows] > threshold).mean() for rows in (ATTACKS, ~ATTACKS))
    assert 0.8 <= 0.02 * caught / (0.02 * caught + 0.98 * mistaken) < 0.82


def test_weights_favour_a_rare_label_when_its_recall_counts():
    def balanced_accuracy(labels):
        return (labels[ATTACKS] == 1).mean() + (labels[~ATTACKS] == 0).mean()

    weights = choose_weights(np.column_stack([1 - SCORES, SCORES]), ["no", "yes"], balanced_accuracy)
    assert 3 < weights["yes"] / weights["no"] < 6


def test_a_stepwise_bundle_does_not_let_an_offence_pass_because_its_kind_is_unclear():
    def labels(stepwise):
        fields = {"labels": ("NO", "NOM", "OFP", "OFG"), "offensive": ("OFP", "OFG"), "fast": "model"}
        parts, defaults = {"model": PartSpec(kind="graph")}, Defaults(stepwise=stepwise)
        rows = [[0.4, 0.05, 0.3, 0.25], [0.1, 0.4, 0.2, 0.3], [0.3, 0.4, 0.2, 0.1], [0.55, 0.05, 0.2, 0.2]]
        return Policy(Manifest(name="", parts=parts, defaults=defaults, **fields)).labels(np.array(rows))

    assert labels(stepwise=True) == ["OFP", "OFG", "NOM", "NO"]
    assert labels(stepwise=False) == ["NO", "NOM", "NOM", "NO"]
