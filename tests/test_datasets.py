import polars as pl
import pytest

from fairsynth_edu import add_proxy, load_dataset, make_biased_table
from fairsynth_edu._table.errors import InputError


def test_adult_has_ucis_counts():
    train = load_dataset("adult", split="train")
    counts = (train["income"] == ">50K").groupby(train["sex"]).agg(["sum", "size"])
    assert counts.to_numpy().tolist() == [[1179, 10771], [6662, 21790]]
    assert set(load_dataset("adult", split="test")["income"]) == {"<=50K", ">50K"}


@pytest.mark.parametrize(("name", "rows"), [("adult", 48_842), ("german_credit", 1000)])
def test_each_table_carries_its_credit(name, rows):
    table = load_dataset(name)
    assert len(table) == rows
    assert all(table.attrs[key] for key in ("credit", "licence", "changes", "flaws"))


def test_simulated_bias_is_what_was_asked():
    table = make_biased_table(200_000, bias=0, intersectional_bias=0.3, random_state=0)
    cells = table.groupby(["sex", "race"])["hired"].mean()
    assert cells.tolist() == pytest.approx([0.25, 0.55, 0.55, 0.25], abs=0.01)


def test_the_proxy_has_the_papers_shares_and_the_table_is_unchanged():
    adult = load_dataset("adult", split="test")
    shares = add_proxy(adult, random_state=0).groupby("sex")["proxy"].mean()
    assert shares.tolist() == pytest.approx([0.9, 0.1], abs=0.01)
    assert "proxy" not in adult


def test_a_proxy_is_added_to_a_polars_frame():
    table = add_proxy(pl.DataFrame({"sex": ["Female", "Male"]}), strength=1)
    assert table.to_dict("list") == {"sex": ["Female", "Male"], "proxy": [1, 0]}


@pytest.mark.parametrize(
    ("mistake", "option", "words"),
    [
        (lambda: load_dataset("compas"), "name", "Choose from: adult, german_credit"),
        (lambda: load_dataset("adult", split="all"), "split", "must be 'train', 'test'"),
        (lambda: make_biased_table(bias=0.9), "bias", "outside 0 to 1"),
        (lambda: add_proxy(make_biased_table(50), group="female"), "group", "never occurs"),
        (lambda: add_proxy(make_biased_table(50), name="club"), "name", "already a column"),
    ],
)
def test_mistakes_are_named(mistake, option, words):
    with pytest.raises(InputError, match=words) as caught:
        mistake()
    assert caught.value.options[0].name == option
