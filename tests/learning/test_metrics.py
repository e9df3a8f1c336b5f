import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from gradwire_core.learning.metrics import Score, mean_figures

pairs = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=2, max_size=40)


@given(pairs)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_figures_equal_scikit_learns(pairs):
    labels, answers = np.array(pairs).T
    halves = Score.of(labels[:1], answers[:1], 5) + Score.of(labels[1:], answers[1:], 5)
    figures = halves.figures(benign=None)
    macro = metrics.precision_recall_fscore_support(labels, answers, average="macro")
    each = metrics.precision_recall_fscore_support(labels, answers, labels=range(5))
    assert figures["accuracy"] == pytest.approx(metrics.accuracy_score(labels, answers))
    for index, name in enumerate(["precision", "recall", "f1"]):
        assert figures[f"macro_{name}"] == pytest.approx(macro[index])
        assert halves.per_class()[name] == pytest.approx(each[index])
    assert (halves.confusion == metrics.confusion_matrix(labels, answers, labels=range(5))).all()


def test_naming_the_wrong_attack_still_detects_it():
    score = Score(np.array([[3, 1, 6], [1, 8, 1], [4, 0, 6]]))
    figures = score.figures(benign=1)
    assert figures["detection_rate"] == pytest.approx(19 / 20)
    assert figures["false_alarm_rate"] == pytest.approx(2 / 10)


def test_several_models_give_the_mean_of_their_figures_not_of_their_counts():
    always = [Score(np.array([[5, 0], [5, 0]])), Score(np.array([[0, 5], [0, 5]]))]
    figures = mean_figures(always, benign=None)
    assert figures["macro_f1"] == pytest.approx(1 / 3)
    assert figures["detection_rate"] is None
