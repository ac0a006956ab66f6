"""The opening sentences and the advice, from made-up scores."""

from dataclasses import replace

import pytest

from accentsep.data import load
from accentsep.report.advice import next_steps
from accentsep.report.answer import Evidence, answer
from accentsep.report.page import Section
from accentsep.report.wording import caveat, percent
from tests.support import blobs

DATA = load(blobs())


def evidence(accuracy, margin=0.03, data=DATA, seen=None, balanced=None, verdicts=None):
    def scores(accuracy, balanced):
        found = {"recall": dict.fromkeys(data.classes, accuracy)}
        for key, value in (("accuracy", accuracy), ("balanced_accuracy", balanced)):
            found |= {key: value, f"{key}_interval": margin and [value - margin, value + margin]}
        return dict.fromkeys(("accentsep", "svm"), found)

    split, classes = data.splits[-1], data.classes
    beats = "better" if margin and accuracy - margin > 1 / len(classes) else "too close to call"
    versus = {"majority": beats} | (verdicts or {})
    evaluated = {
        "scores": {
            "rows": scores(seen or accuracy, 0),
            split: scores(accuracy, balanced or accuracy),
        },
        "comparisons": {split: {model: {"verdict": each} for model, each in versus.items()}},
        "confusions": {split: [{"classes": classes[at : at + 2], "share": 0.2} for at in (0, 1)]},
    }
    ranked = {"ranking": data.features, "cv_loss": [4, 3, 2, 5], "nested_errors": [40, 9, 8, 8]}
    stages = {"evaluate": evaluated, "ranking": ranked}
    return Evidence(data, {name: Section("", [], values=each) for name, each in stages.items()})


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (evidence(0.88), "Yes, the 3 classes can be told apart."),
        (evidence(0.65), "though with many mistakes"),
        (evidence(0.9, margin=0.6), "Probably, but too little was tested"),
        (evidence(0.45), "Only partly"),
        (evidence(0.35, balanced=0.5), "Only partly"),
        (evidence(0.35), "Not reliably"),
        (evidence(0.6, margin=0.3), "Not reliably"),
        (evidence(0.99, margin=None), "Too few speakers"),
    ],
)
def test_the_verdict_follows_the_gain_over_guessing_and_its_interval(found, verdict):
    assert verdict in answer(found)[0]
    assert ("accentsep predict" in next_steps(found, "s")[-1]) == found.beats_guessing


def test_the_answer_gives_the_score_the_confusions_and_the_features():
    assert answer(evidence(0.88, seen=0.99))[1:] == [
        "The model gets 88% of rows from new speakers right (probably 85% to 91%); always guessing "
        "the largest class gets 33%. On familiar speakers it gets 99%.",
        "It most often confuses 'a' with 'b', and 'b' with 'c'.",
        "The features that carry most are w, x and y1.",
    ]


@pytest.mark.parametrize("words", [3, 8, 60])
@pytest.mark.parametrize("groups", [DATA.groups, None])
def test_names_of_many_words_never_take_the_answer_past_ninety(words, groups):
    names = tuple(" ".join([*"x" * words, str(number), *"y" * words]) for number in range(4))
    note = "The recordings' length alone picks out the class 'a'."
    data = replace(DATA, classes=names[:3], features=names, groups=groups, notes=(note,))
    found = evidence(0.65, data=data, seen=0.99)
    assert len(" ".join(answer(found)).split()) <= 90
    assert answer(found)[2].startswith("Caution")
    assert next_steps(found, "s")[0] == note


@pytest.mark.parametrize(
    ("found", "advice"),
    [
        (evidence(0.7, margin=0.1), "With 9, the accuracy is known to within 10 points"),
        (evidence(0.7, margin=0.1), "within 5 would take about 36."),
        (evidence(0.7, seen=0.95), "25 points better on speakers that it knows. More speakers"),
        (evidence(0.9, balanced=0.6), "--objective balanced_error"),
        (evidence(0.9, verdicts={"svm": "worse"}), "--models gaussian svm"),
        (evidence(0.7, data=replace(DATA, groups=None)), "--group"),
        (evidence(0.88), "--features w x."),
    ],
)
def test_advice_is_given_only_where_the_results_call_for_it(found, advice):
    assert advice in " ".join(next_steps(found, "s"))
    assert advice not in " ".join(next_steps(evidence(0.97), "s"))


@pytest.mark.parametrize(
    ("accuracy", "sentence"),
    [(0.9, "carry most are pitch (90% alone)"), (0.35, "most promising"), (0.1, "No set")],
)
def test_a_set_of_features_is_credited_only_with_what_it_does(accuracy, sentence):
    found = evidence(accuracy)
    found.sections["evaluate"].values["feature_sets"] = {
        name: {"groups": {"accentsep": {"accuracy": alone}}}
        for name, alone in (("mfcc", 0.05), ("pitch", accuracy))
    }
    assert sentence in answer(found)[-1]


def test_recordings_without_speakers_are_not_said_to_share_any():
    recordings = replace(DATA, groups=None, audio={"format": 2})
    assert caveat(recordings) == " (for new speakers only if no two recordings share one)"
    assert "same speakers" not in " ".join(answer(evidence(0.8, data=recordings)))


def test_a_share_is_never_rounded_to_all_or_none():
    shares = (0, 0.0004, 0.004, 0.5, 0.996, 0.99996, 1)
    assert [*map(percent, shares)] == ["0%", "0.04%", "0.4%", "50%", "99.6%", "99.996%", "100%"]
