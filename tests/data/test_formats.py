import gzip
import json

import pytest

from tf_rnnt.data.corpus import InvalidUtteranceError, Utterance, read_corpus, scan_corpus
from tf_rnnt.data.recordings import Recordings
from tf_rnnt.errors import InputError
from tf_rnnt.text.normalization import normalize

EQUIVALENT_CORPORA = [
    *("clean.jsonl", "nemo-named.json", "notepad-no-duration.jsonl", "spreadsheet.csv"),
    *("tensorflowasr.tsv", "common-voice.tsv", "metadata.csv", "kaldi", "kaldi/wav.scp", "."),
]


def read_summaries(*paths):
    return [
        (item.audio.name, item.text, item.offset, item.duration, item.speaker) for item in read_corpus(*paths)
    ]


def read_errors(path):
    return [str(entry) for entry in scan_corpus(path) if isinstance(entry, InvalidUtteranceError)]


def assert_errors(path, *expected):
    for message, part in zip(read_errors(path), expected, strict=True):
        assert part in message


def format_jsonl(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize("name", EQUIVALENT_CORPORA)
def test_every_format_gives_the_same_utterances(shared, name):
    directory = shared / "cases/manifests"
    clean = map(json.loads, (directory / "clean.jsonl").read_text().splitlines())
    expected = {((directory / line["audio_filepath"]).resolve(), line["text"].lower()) for line in clean}
    utterances = read_corpus(directory / name)
    assert {(item.audio.resolve(), normalize(item.text)) for item in utterances} == expected
    assert Recordings(utterances).lengths.sum() == 15.8 * 16_000


def test_one_error_lists_invalid_lines_and_invalid_audio(shared):
    causes = [
        "2: there is no audio",
        "3: .*truncated",
        "4: .*JSON",
        "5: .*`text`",
        "6: .*250 s",
        "7: .*short",
    ]
    with pytest.raises(InputError, match="^" + "\n".join(f".*line {cause}.*" for cause in causes) + "$"):
        read_corpus(shared / "cases/manifests/faulty.jsonl")


def test_skipped_utterances_are_counted(shared, caplog):
    recordings = Recordings(read_corpus(shared / "cases/manifests/faulty.jsonl", skip=True), skip=True)
    assert [len(recordings[0]), len(recordings[1])] == recordings.lengths.tolist() == [41_600, 32_000]
    assert [message.splitlines()[0] for message in caplog.messages] == ["Utterances skipped: 3"] * 2


def test_skipping_every_utterance_is_an_error(write):
    with pytest.raises(InputError, match="line 1: there is no audio file"):
        read_corpus(write("a.jsonl", format_jsonl({"audio_filepath": "a.wav", "text": ""})), skip=True)


def test_kaldi_command_is_never_run(shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_errors(shared / "cases/manifests/kaldi-command", "wav.scp, line 1: this is a shell command")
    assert not any(tmp_path.iterdir())


def test_kaldi_segments_and_speakers(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("audio/my talk.wav", 3)
    write("data/train/wav.scp", "talk audio/my talk.wav\n")
    write("data/train/segments", "b talk 2 -1\na\ttalk 0.5 1.6\n")
    write("data/train/utt2spk", "a ann\nb b\n")
    write("data/train/text", "a one  two\nb\n")
    assert read_summaries("data") == [
        ("my talk.wav", "one  two", 0.5, 1.1, "ann"),
        ("my talk.wav", "", 2, None, None),
    ]
    assert Recordings(read_corpus("data/train")).lengths.tolist() == [17_600, 16_000]


def test_inconsistent_kaldi_files(write, tmp_path):
    write("a.wav")
    write("wav.scp", "r a.wav\ntwice a.wav\ntwice b.wav")
    write("segments", "a r 0 1\nb r 1 0.5\nc other 0 1\nd r 0 1\nf twice 0 1\ng r 0")
    write("text", "a x\na y\nb x\nc x\ne x\nf x\ng x")
    assert_errors(
        tmp_path,
        "text, line 2: a is listed twice",
        "segments, line 2: the end, 0.5 s, is not after",
        "text, line 4: other has no line in",
        "text, line 5: e has no line in",
        "wav.scp, line 3: twice is listed twice",
        "segments, line 6: expected",
        "segments, line 4: d has no line in",
    )


def test_librispeech_at_any_level(write, tmp_path, caplog):
    for split, speaker in (("train-clean", 19), ("test-clean", 7)):
        write(f"{split}/{speaker}/5/{speaker}-5-0000.flac")
        write(f"{split}/{speaker}/5/{speaker}-5.trans.txt", f"{speaker}-5-0000 IT'S ME\n")
    write("SPEAKERS.TXT", "19 | F")
    (tmp_path / "train-clean/loop").symlink_to(tmp_path / "train-clean")
    for directory in ("train-clean", "train-clean/19", "train-clean/19/5"):
        assert read_summaries(tmp_path / directory) == [("19-5-0000.flac", "IT'S ME", None, None, "19")]
    assert not caplog.messages
    assert [item.speaker for item in read_corpus(tmp_path)] == ["7", "19"]
    assert "read recursively, including test-clean" in caplog.text


def test_sphinx(write, tmp_path):
    write("wav/close/ann/one.wav")
    write("wav/close/bob/two.sph")
    write("etc/db_train.fileids", "close/ann/one\nclose/bob/two\n")
    text = write("etc/db_train.transcription", "<s> THE(2) ++UM++ <sil> END </s> (one)\nGO (two)\n")
    expected = [("one.wav", "THE END", None, None, "ann"), ("two.sph", "GO", None, None, "bob")]
    assert read_summaries(tmp_path) == read_summaries(text) == expected

    write("etc/db_test.fileids", "close/ann/one\n")
    assert_errors(write("etc/db_test.transcription", "GO (two)"), "line 1: this is the text of two")
    with pytest.raises(InputError, match=r"name the one to use: etc.db_test.fileids, etc.db_train.fileids"):
        read_corpus(tmp_path)
    with pytest.raises(InputError, match=r"has 2 lines, but db_test\.fileids has 1"):
        read_corpus(write("etc/db_test.transcription", "GO\nSTOP"))


def test_audio_with_sidecar_transcripts(write, tmp_path):
    for name in ("a.b.WAV", "deep/c.wav"):
        write(name)
    for name, text in {"a.b.TXT": "\ufeffone\r\ntwo\r\n", "deep/c.wav.txt": "", "README.txt": "x"}.items():
        write(name, text)
    write("._a.b.WAV", "macOS")
    write("notes.csv", "path,text\na.b.WAV,old")
    assert [entry[:2] for entry in read_summaries(tmp_path)] == [("a.b.WAV", "one two"), ("c.wav", "")]

    write("deep/d.txt", "no audio")
    write("more/e.wav")
    write("a.b.TXT", "").write_bytes("é".encode("utf-16"))
    assert_errors(tmp_path, "a.b.TXT: not UTF-8", "d.txt: there is no audio", "e.wav: there is no e.txt")


def test_hugging_face_directories_and_several_corpora(write, tmp_path):
    write("one/data/a.wav")
    write(
        "one/metadata.jsonl", format_jsonl({"file_name": "data/a.wav", "transcription": "A", "speaker_id": 0})
    )
    write("two/b.wav")
    write("two/metadata.csv", "file_name,sentence\nb.wav,B")
    expected = [("a.wav", "A", None, None, "0"), ("b.wav", "B", None, None, None)]
    assert read_summaries(tmp_path / "one", tmp_path / "two") == read_summaries(tmp_path) == expected


def test_directory_with_one_listing_among_other_files(write, tmp_path):
    write("clips/a.wav")
    write("speakers.csv", "speaker,age\nann,30")
    write("train.tsv", "client_id\tpath\tsentence\nann\ta.wav\tHi")
    assert read_summaries(tmp_path) == [("a.wav", "Hi", None, None, "ann")]
    write("test.tsv", "client_id\tpath\tsentence\n")
    with pytest.raises(InputError, match=r"name the one to use: test\.tsv, train\.tsv"):
        read_corpus(tmp_path)


def test_missing_file_is_not_resolved_in_the_working_directory(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("corpus/a.wav")
    write("b.wav")
    assert_errors(write("corpus/list.csv", "path,text\na.wav,a\nb.wav,b"), "line 3: b.wav is found in")


RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "a.wav"}], "duration": 9}
SUPERVISION = {"id": "s", "recording_id": "r", "start": 0.5, "duration": 2, "channel": 0, "text": "hi"}
CUT = {"type": "MonoCut", "start": 3, "duration": 6, "recording": RECORDING, "supervisions": [SUPERVISION]}


def test_lhotse_cuts(write, tmp_path):
    write("a.wav")
    cut = CUT | {"supervisions": [SUPERVISION, SUPERVISION | {"start": 4, "speaker": "ann"}]}
    (tmp_path / "cuts.jsonl.gz").write_bytes(gzip.compress(format_jsonl(cut).encode()))
    expected = [("a.wav", "hi", 3.5, 2, None), ("a.wav", "hi", 7, 2, "ann")]
    assert (
        read_summaries(tmp_path)
        == read_summaries(write("cuts.json", json.dumps([cut], indent=2)))
        == expected
    )


def test_lhotse_supervisions(write, tmp_path):
    write("a.wav")
    supervisions = write("x_supervisions_train.jsonl", format_jsonl(SUPERVISION))
    with pytest.raises(InputError, match="need their recordings"):
        read_corpus(supervisions)
    with pytest.raises(InputError, match="name the supervisions"):
        read_corpus(write("x_recordings_train.jsonl", format_jsonl(RECORDING)))
    assert read_summaries(supervisions) == read_summaries(tmp_path) == [("a.wav", "hi", 0.5, 2, None)]


@pytest.mark.parametrize("start", [-1, -1.00006])
def test_supervision_in_two_cuts_is_one_utterance(write, start):
    write("a.wav", 8.1)
    first = SUPERVISION | {"start": 0, "duration": 4}
    second = SUPERVISION | {"id": "t", "start": 4, "duration": 4.1}
    windows = (
        CUT | {"start": 0, "duration": 5, "supervisions": [first, second]},
        CUT | {"start": 5, "duration": 3.1, "supervisions": [second | {"start": start}]},
    )
    assert [entry[2:4] for entry in read_summaries(write("cuts.jsonl", format_jsonl(*windows)))] == [
        (0, 4),
        (4, 4.1),
    ]


def replace_source(**changes):
    return {"recording": RECORDING | {"sources": [RECORDING["sources"][0] | changes]}}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"type": "MixedCut"}, "MixedCut"),
        ({"supervisions": []}, "no supervisions"),
        ({"supervisions": [SUPERVISION | {"text": None}]}, "text"),
        ({"recording": RECORDING | {"transforms": [{"name": "Speed"}]}}, "Speed transform"),
        (replace_source(type="command"), "never run"),
        (replace_source(channels=[1, 2]), "channels [0]"),
    ],
)
def test_unsupported_cut_is_an_error(write, change, cause):
    write("a.wav")
    assert_errors(write("cuts.jsonl", format_jsonl(CUT, CUT | change)), cause)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b"\n \n", "lists no utterances"),
        ("a.json", b'[{"text": ', "JSON array"),
        ("a.jsonl.gz", gzip.compress(b"{}" * 99, mtime=0)[:-9], "ended before"),
        ("a.tsv", "path\ttext".encode("utf-16"), "not UTF-8"),
        ("a.csv", b"a.wav,hello", "names its columns"),
        ("a.xlsx", b"PK", "save it as CSV"),
        ("a.wav", b"RIFF", "is a recording"),
    ],
)
def test_file_that_is_not_a_listing_is_rejected(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_corpus(tmp_path / name, skip=True)


def test_audio_outside_the_sample_is_validated_when_read(write):
    write("a.wav")
    lines = [{"audio_filepath": "a.wav", "text": "", "duration": seconds} for seconds in (1, 9, None, 1.2)]
    recordings = Recordings(read_corpus(write("a.jsonl", format_jsonl(*lines))), sample_size=1)
    assert recordings.lengths.tolist() == [16_000, 144_000, 16_000, 19_200]
    assert [len(samples) for samples in recordings.sample()] == [16_000, 16_000]
    with pytest.raises(InvalidUtteranceError, match="line 2: the duration is given as 9 s"):
        recordings[1]


def test_entirely_invalid_corpus_is_rejected_early(write, monkeypatch):
    utterances = [Utterance(write("a.wav"), "", duration=1_000)] * 1_000  # milliseconds
    decoded, samples = [], Utterance.read_samples
    monkeypatch.setattr(Utterance, "read_samples", lambda self: decoded.append(self) or samples(self))
    with pytest.raises(InputError, match=r"given as 1000 s.*\nand more, which `tf-rnnt check` lists"):
        Recordings(utterances, sample_size=10)
    assert len(decoded) < 50
