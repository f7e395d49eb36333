import csv
import json
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, mutual_info_score

from models.bundle import open_bundle, seal
from models.manifest import Defaults, PartSpec
from stream_app.cli import main
from training.evaluation.charts import precision_recall
from training.evaluation.diagnosis import mutual_information

CLEAN, SWEARING, INSULT, HATE = "hello", "this is fucking great", "you are an idiot", "immigrants are vermin"
RIGHT = [(CLEAN, "no"), (SWEARING, "NOM"), (INSULT, "Ofp"), (HATE, "OFG")]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def evaluate(tmp_path, tiny_bundle, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def evaluate(rows, *flags, model=tiny_bundle, status=0):
        with (tmp_path / "posts.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
        assert main(["evaluate", "posts.csv", "--model", str(model), *map(str, flags)]) == status
        out, errors = capsys.readouterr()
        return json.loads(out) if "--json" in flags else out + errors

    return evaluate


@pytest.fixture
def altered(tmp_path, tiny_bundle):
    def altered(**changes):
        folder = shutil.copytree(tiny_bundle, tmp_path / "altered")
        return seal(folder, open_bundle(folder).manifest.model_copy(update=changes)).folder

    return altered


def test_it_prints_the_three_averages_with_intervals(evaluate):
    lines = {line.split()[0]: line for line in evaluate([*RIGHT, (INSULT, "NO")], "--no-html").splitlines() if line}
    assert lines["micro"].count("0.800 (") == 3
    assert lines["macro"].count("(") == lines["weighted"].count("(") == 3


def test_json_holds_the_scores_and_the_confusion_matrix(evaluate):
    result = evaluate([*RIGHT, (INSULT, "NO")], "--json", "--no-html")
    assert result["metrics"]["macro_recall"]["value"] == pytest.approx(3.5 / 4)
    assert result["confusion"]["NO"] == {"NO": 1, "NOM": 0, "OFP": 1, "OFG": 0}
    assert result["by_label"]["OFP"]["precision"]["value"] == 0.5


def test_against_binary_gold_any_label_but_no_is_offensive_unless_told_otherwise(evaluate):
    rows = [(CLEAN, "fine"), (SWEARING, "bad"), (INSULT, "bad"), (HATE, "bad")]
    flags = ("--json", "--no-html", "--offensive", "bad")
    assert evaluate(rows, *flags)["by_label"]["bad"]["recall"]["value"] == 1
    narrowed = evaluate(rows, *flags, "--positive", "ofp", "ofg")
    assert narrowed["by_label"]["bad"]["recall"]["value"] == pytest.approx(2 / 3)
    assert "--offensive" in evaluate(rows, status=1)


def test_a_bad_row_is_named_and_the_rest_are_measured(evaluate):
    result = evaluate([*RIGHT, (CLEAN, "")], "--json", "--no-html", status=1)
    assert (result["posts"], result["skipped"]) == (4, [{"row": 5, "reason": "no label"}])


def test_the_report_has_every_section_and_keeps_posts_and_labels_as_text(evaluate, tmp_path):
    post, label = f'{INSULT} <script>alert(1)</script><img src="x">', "<b>fine</b>"
    evaluate([(post, label), (CLEAN, label), (INSULT, "<i>bad")], "--offensive", "<i>bad")
    page = Page(tmp_path / "tamiz-report.html")
    assert not page.tags & {"script", "img", "b", "i", "link", "a"}
    assert {post, label, "linear", "encoder"} <= set(page.texts)
    assert {
        "Confusion matrix",
        "Precision and recall",
        "Calibration",
        "Thresholds",
        "Each member alone",
        "Features of highest mutual information",
        "Worst mistakes",
    } <= set(page.texts)


def test_the_report_never_replaces_the_labelled_file(evaluate):
    assert "would overwrite" in evaluate(RIGHT, "--report", "posts.csv", status=1)


def test_a_multi_label_bundle_is_measured_label_by_label(evaluate, altered, tmp_path):
    model = altered(task="multilabel", defaults=Defaults(cuts={"NO": 1.0}))
    result = evaluate([(CLEAN, "none"), (INSULT, "OFP+OFG"), (HATE, "OFG")], "--json", model=model)
    assert result["confusion"]["OFG"] == {"found": 1, "missed": 1, "wrongly given": 0, "rightly withheld": 1}
    assert "OFP+OFG" in Page(tmp_path / "tamiz-report.html").texts


def test_a_regression_bundle_gets_mse_and_rmse(evaluate, altered, tmp_path):
    single = {"labels": ("degree",), "offensive": (), "members": (), "signal_label": None}
    model = altered(task="regression", fast="gate", full=None, gate=None, **single)
    metrics = evaluate([(CLEAN, "10"), (INSULT, "10,0")], "--json", model=model)["metrics"]
    assert 10 < metrics["rmse"]["value"] < 10.5
    assert metrics["mse"]["value"] == pytest.approx(metrics["rmse"]["value"] ** 2)
    assert "RMSE" in Page(tmp_path / "tamiz-report.html").texts


def test_context_that_the_model_uses_and_the_file_lacks_is_named(evaluate, altered, tiny_bundle):
    context = PartSpec(kind="context", options={"categories": {"time_slot": [["night", 0.5]]}, "counts": {}})
    model = altered(parts=open_bundle(tiny_bundle).manifest.parts | {"context": context}, uses_context=True)
    assert "uses time_slot, which no row has" in evaluate(RIGHT, "--no-html", model=model)


def test_two_bundles_are_compared_on_the_same_posts(evaluate, altered):
    lenient = altered(defaults=Defaults(weights={"NO": 1e9}))
    compared = evaluate(RIGHT * 10, "--json", "--no-html", "--compare", lenient)["compared"]["micro_f1"]
    assert [compared[column]["value"] for column in ("model", "other", "difference")] == [1, 0.25, -0.75]
    assert compared["difference"]["high"] < 0


def test_hatecheck_counts_only_ofg_as_hateful(tmp_path, tiny_bundle, capsys):
    (tmp_path / "hatecheck").mkdir()
    (tmp_path / "hatecheck/test_suite_cases.csv").write_text(
        f"functionality,test_case,label_gold,target_ident\na_h,{HATE},hateful,x\nb_nh,{INSULT},non-hateful,\n"
    )
    flags = ["--corpus", "hatecheck", "--data", str(tmp_path), "--model", str(tiny_bundle), "--json", "--no-html"]
    assert main(["evaluate", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["metrics"]["macro_f1"]["value"] == 1


def test_curves_and_mutual_information_match_scikit_learn():
    random = np.random.default_rng(0)
    gold = random.random(5000) < 0.3
    levels = random.integers(0, 4, 5000) + gold
    recall, precision = precision_recall(gold, levels / 4)
    assert np.diff(recall, prepend=0) @ precision == pytest.approx(average_precision_score(gold, levels))
    expected = mutual_info_score(levels, gold) / np.log(2)
    assert mutual_information(levels, gold.astype(int)) == pytest.approx(expected, abs=0.001)
