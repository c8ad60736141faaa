import gzip
import math
from collections import Counter
from functools import reduce
from itertools import permutations, product

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from tests.runtime.scripted import MODEL, PIECES, recognize_script
from tf_rnnt.cli import commands
from tf_rnnt.decoding.beam import BeamSearch
from tf_rnnt.decoding.graves import GravesSearch
from tf_rnnt.decoding.shallow_fusion import ShallowFusionScorer
from tf_rnnt.errors import InputError
from tf_rnnt.lm.kneser_ney import generate_arpa_lines
from tf_rnnt.lm.ngrams import NgramModel

ARPA = """\\data\\
ngram 1=5
ngram 2=3
ngram 3=1

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-0.5\tthe\t-0.25
-1.5\tcat\t-0.125
-1.25\tcut

\\2-grams:
-0.1\t<s> the\t-0.75
-0.2\tthe cat\t-1
-0.3\tcat cut

\\3-grams:
-0.05\t<s> the cat

\\end\\
"""
ARPA_VARIANTS = {
    "plain.arpa": ARPA.encode(),
    "packed.ARPA.GZ": gzip.compress(ARPA.encode()),
    "capitals.arpa": ARPA.upper().encode(),
    "notepad.lm": ARPA.replace("\n", "\r\n").encode("utf-8-sig"),
    "sphinx.lm": ("Made by a toolkit\n1 2 3\n" + ARPA.replace("\t", "  ").replace("=", "=  ")).encode(),
    "both-cases.arpa": ARPA.replace("-1\t</s>", "-1\t</s>\n-4\tThe\t-2").encode(),
}


def load_arpa(directory, content, name="model.arpa"):
    (directory / name).write_bytes(content)
    return NgramModel(directory / name)


@pytest.mark.parametrize("name", ARPA_VARIANTS)
def test_probabilities_back_off(tmp_path, name):
    model = load_arpa(tmp_path, ARPA_VARIANTS[name], name)
    expected = {
        "<s> the cat": -0.05,
        "cut the cat": -0.2,
        "<s> the cut": -0.75 - 0.25 - 1.25,
        "<s> the cat cut": -1 - 0.3,
        "dog dog the": -0.5,
    }
    actual = {
        text: math.log10(model.get_probability(text.split()[:-1], text.split()[-1])) for text in expected
    }
    assert actual == pytest.approx(expected)
    assert model.get_probability(["the"], "dog") == 0
    assert model.get_prefix_probability("c") == pytest.approx(10**-1.5 + 10**-1.25)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.arpa", b"the cat sat\n", "tf-rnnt lm"),
        ("a.arpa", b"", "ARPA format"),
        ("a.bin", b"mmap lm http\0\xff\xfe", "not a binary one"),
        ("a.arpa", ARPA.encode("utf-16"), "not UTF-8"),
        ("a.arpa", ARPA[: ARPA.index("-0.3")].encode(), "truncated, with 7 of its 9"),
        ("a.gz", gzip.compress(ARPA.encode(), mtime=0)[:-30], "ended before"),
        ("a.arpa", ARPA.replace("-1.5", "-1,5").encode(), "line 10: expected a log-probability"),
        ("a.arpa", ARPA.replace("-1.5", "nan").encode(), "line 10"),
        ("a.arpa", ARPA.replace("3=1", "3=145000000").encode(), "pruned"),
    ],
)
def test_an_invalid_model_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_arpa(tmp_path, content, name)


@pytest.mark.parametrize("search_class", [BeamSearch, GravesSearch])
@pytest.mark.parametrize(
    ("context", "expected"), [(" the c", "the cat"), (" cat c", "cat cut"), (" zz", "zzut")]
)
def test_context_resolves_an_ambiguity_and_oov_words_survive(tmp_path, search_class, context, expected):
    search = search_class(MODEL, 4, fusion=ShallowFusionScorer(load_arpa(tmp_path, ARPA.encode()), PIECES))
    ambiguous_frame = {"a": 0.55, "u": 0.45} if "cat" in context else {"a": 0.45, "u": 0.55}
    assert recognize_script(search, context, ambiguous_frame, "t").text == expected


@pytest.mark.parametrize("ending", ["", "." * 30 + " the"])
def test_a_word_is_scored_as_complete_at_a_pause_or_at_the_end(tmp_path, ending):
    search = BeamSearch(MODEL, 4, fusion=ShallowFusionScorer(load_arpa(tmp_path, ARPA.encode()), PIECES))
    assert recognize_script(search, " the ca", {".": 0.55, "t": 0.45}, ending).text.startswith("the cat")


@given(st.lists(st.lists(st.sampled_from("abcd"), min_size=1, max_size=6), min_size=1), st.integers(1, 4))
def test_an_estimated_model_sums_to_one_after_any_history(tmp_path_factory, sentences, order):
    content = "".join(generate_arpa_lines(map(" ".join, sentences), order)).encode()
    model = load_arpa(tmp_path_factory.mktemp("lm"), content)
    for history in ([], ["<s>"], ["<s>", *sentences[0]], ["b", "a"], ["x"]):
        total = sum(model.get_probability(history, word) for word in [*model.vocabulary, "</s>", "<unk>"])
        assert total == pytest.approx(1, abs=1e-4)


def test_a_word_with_one_context_has_a_low_continuation_probability(tmp_path):
    text = ["San Francisco!"] * 9 + ["my glasses", "her glasses", "old glasses"]
    model = load_arpa(tmp_path, "".join(generate_arpa_lines(text)).encode())
    assert model.get_probability(["new"], "glasses") > model.get_probability(["new"], "francisco")
    assert model.get_probability(["<s>", "san"], "francisco") > 0.9


def test_the_command_replaces_a_model_only_with_overwrite(cli, tmp_path):
    (text := tmp_path / "text.txt").write_text("The cat sat.\r\n\r\nA dog\r\n", encoding="utf-8-sig")
    output_path = tmp_path / "words.arpa.gz"
    assert cli("lm", text, "--out", output_path).returncode == 0
    text.write_text("...")
    assert "already exists" in cli("lm", text, "--out", output_path).stderr
    assert "no words" in cli("lm", text, "--out", output_path, "--overwrite").stderr
    assert NgramModel(output_path).vocabulary == ["a", "cat", "dog", "sat", "the"]


@pytest.mark.parametrize("pieces", [["▁AT", "&", "T", "▁3", ".5%", "."], ["▁at&t", "▁3.5", "%"]])
def test_symbols_and_numbers_are_the_same_words_in_estimation_and_fusion(tmp_path, pieces):
    model = load_arpa(tmp_path, "".join(generate_arpa_lines(["AT&T: 3.5%."], order=6)).encode())
    fusion = ShallowFusionScorer(model, ["<blank>", *pieces, "▁"])
    history = reduce(fusion.advance, range(1, len(pieces) + 2), fusion.start).history
    assert history == ("at", "&", "t", "3", "5", "%")
    assert model.vocabulary == sorted(history)


def test_markers_in_the_text_are_not_words():
    assert [*generate_arpa_lines(["<s> the cat </s>", "<S> a <UNK> </S>"])] == [
        *generate_arpa_lines(["the cat", "a"])
    ]


@pytest.mark.parametrize(("written", "word"), [("\u0130K\u0130", "iki"), ("\u3000", "\u3000")])
def test_unusual_words_are_found(tmp_path, written, word):
    model = load_arpa(tmp_path, ARPA.replace("cut", written).encode())
    assert math.log10(model.get_probability(["cat"], word)) == pytest.approx(-0.3)


@pytest.mark.parametrize(
    ("cat", "cut", "warns"),
    [("cat", "cut2", False), ("▁cat", "▁cut", True), ("кот", "кит", True), ("北京", "南京", True)],
)
def test_a_model_whose_words_cannot_match_gets_a_warning(tmp_path, caplog, cat, cut, warns):
    ShallowFusionScorer(
        load_arpa(tmp_path, ARPA.replace("cat", cat).replace("cut", cut).encode()), [*PIECES, *"北南京"]
    )
    assert ("model.arpa: most of its common words" in caplog.text) == warns


def test_a_model_of_many_batches_gives_every_probability_and_error_line_numbers(tmp_path):
    words = [f"{'é' * (number % 50)}{number}" for number in range(100)] + ["x" * 5000]
    bigrams = {pair: -(index + 1) / 4096 for index, pair in enumerate(permutations(words, 2))}
    lines = ["\\data\\", " \\1-grams:", *(f"-2 {word} -1" for word in words), "", "\\2-grams:"]
    lines += [f"{value}\t{first} {second}" for (first, second), value in bigrams.items()]
    model = load_arpa(tmp_path, "\n".join(lines).encode())
    actual = {pair: math.log10(model.get_probability(pair[:1], pair[1])) for pair in bigrams}
    assert actual == pytest.approx(bigrams)
    assert model.get_probability(["0"], "0") == pytest.approx(1e-3)
    lines[9000] = "-1 alone"
    with pytest.raises(InputError, match=r"line 9001: .* 2 word.*'-1 alone'"):
        load_arpa(tmp_path, "\n".join(lines).encode())


def test_an_estimate_matches_a_manual_calculation(tmp_path):
    model = load_arpa(tmp_path, "".join(generate_arpa_lines(["a b", "a b", "b"], order=2)).encode())
    # Continuation counts: a 1, b 2, </s> 1, so the discount is 3/6. Bigrams: 2, 2, 1 and 3, so it is 2/7.
    unigram = (2 - 3 / 6) / 4 + (3 / 6 * 3 / 4) / 4
    assert model.get_probability([], "b") == pytest.approx(unigram, rel=1e-4)
    assert model.get_probability(["a"], "b") == pytest.approx((2 - 2 / 7) / 2 + 2 / 7 / 2 * unigram, rel=1e-4)


def create_reference_kneser_ney(sentences, order):
    """Chen and Goodman's interpolated form, by counting."""
    texts = [("<s>", *words, "</s>") for words in sentences]
    frequencies = Counter(
        text[start : start + length]
        for text in texts
        for length in range(1, order + 1)
        for start in range(len(text) - length + 1)
    )
    continuation_counts = Counter(ngram[1:] for ngram in frequencies)
    counts = {
        ngram: frequencies[ngram] if len(ngram) == order or ngram[0] == "<s>" else continuation_counts[ngram]
        for ngram in frequencies.keys() - {("<s>",)}
    }

    def get_probability(history, word):
        lower = (
            get_probability(history[1:], word)
            if history
            else 1 / (1 + sum(len(ngram) == 1 for ngram in counts))
        )
        followers = [count for ngram, count in counts.items() if ngram[:-1] == history]
        if not followers:
            return lower
        count_of_counts = Counter(count for ngram, count in counts.items() if len(ngram) == len(history) + 1)
        discount = (count_of_counts[1] + 1) / (count_of_counts[1] + 2 * count_of_counts[2] + 2)
        discounted = max(counts.get((*history, word), 0) - discount, 0)
        return (discounted + discount * len(followers) * lower) / sum(followers)

    return get_probability


@given(st.lists(st.lists(st.sampled_from("abé"), min_size=1, max_size=6), min_size=1), st.integers(1, 4))
def test_an_estimated_model_matches_the_reference_implementation(tmp_path_factory, sentences, order):
    content = "".join(generate_arpa_lines(map(" ".join, sentences), order)).encode()
    model, expected = (
        load_arpa(tmp_path_factory.mktemp("lm"), content),
        create_reference_kneser_ney(sentences, order),
    )
    for *history, word in product(*[["<s>", *"abé"]] * (order - 1), [*model.vocabulary, "</s>", "<unk>"]):
        assert model.get_probability(history, word) == pytest.approx(expected(tuple(history), word), rel=1e-4)


@pytest.mark.parametrize(
    "files",
    [
        {"a.ndjson": '{"audio": "x.wav", "text": "the cat"}'},
        {"text": "x the cat", "wav.scp": "x x.wav"},
        {"a.trans.txt": "x THE CAT"},
        {"a.transcription": "<s> the cat </s> (x)", "a.fileids": "x"},
        {"text": "the cat"},
    ],
)
def test_only_the_words_of_a_corpus_go_into_a_model(tmp_path, files):
    for name, content in (files | {"x.wav": ""}).items():
        (tmp_path / name).write_text(content)
    CliRunner().invoke(commands, ["lm", str(tmp_path / next(iter(files))), "--out", str(tmp_path / "a.arpa")])
    assert NgramModel(tmp_path / "a.arpa").vocabulary == ["cat", "the"]
