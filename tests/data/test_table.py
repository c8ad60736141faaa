import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tf_rnnt.data.corpus import InvalidUtteranceError, scan_corpus


@pytest.fixture
def read(write):
    """Return a function that gives each row's text, or its error's line and cause."""
    for name in "abc":
        write(f"{name}.wav")

    def read_table(text, field="text"):
        entries = scan_corpus(write("table.csv", text))
        return [
            (entry.line, entry.args[1]) if isinstance(entry, InvalidUtteranceError) else getattr(entry, field)
            for entry in entries
        ]

    return read_table


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(st.text("a好 ,;|\t\"'\n", max_size=8), min_size=3, max_size=3),
    columns=st.permutations(["File Name", "TEXT", "notes"]),
    delimiter=st.sampled_from("\t,;|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    terminator=st.sampled_from(["\n", "\r\n"]),
    preamble=st.sampled_from(["", "\ufeff", "sep=;\n", "My recordings\n\n"]),
)
def test_csv_writer_output_round_trips(read, texts, columns, delimiter, quoting, terminator, preamble):
    table = io.StringIO()
    writer = csv.DictWriter(table, columns, delimiter=delimiter, quoting=quoting, lineterminator=terminator)
    writer.writeheader()
    writer.writerows(
        {"File Name": f"{name}.wav", "TEXT": text} for name, text in zip("abc", texts, strict=True)
    )
    assert [text.split() for text in read(preamble + table.getvalue())] == [text.split() for text in texts]


def test_stray_quotes_never_consume_rows(read):
    assert read('path\tsentence\na.wav\t"One\nb.wav\t"Two," I said\nc.wav\tthree"') == [
        '"One',
        '"Two," I said',
        'three"',
    ]
    assert read('path,text\na.wav,"One\nb.wav,two\nc.wav,"three"') == [
        (2, "a quote is never closed"),
        "two",
        "three",
    ]


@pytest.mark.parametrize(
    ("table", "line", "cause"),
    [
        ("path,text\na.wav,yes, please", 2, "put quotes around"),
        ("path,text,\na.wav,yes, please", 2, "put quotes around"),
        ("path,text,notes\na.wav,yes, please,", 2, "put quotes around"),
        ("path,text\n\na.wav", 3, "only 1 of 2 cells"),
        ("path,text\n,yes", 2, "path is empty"),
        ("a.wav,sorted above\npath,text", 1, "above the header"),
        ("path,text,duration\na.wav,yes,nan", 2, "number of seconds"),
        ("path,text,offset\na.wav,yes,-1", 2, "number of seconds"),
        ('path,text,offset\na.wav,yes,"1,234"', 2, "is ambiguous"),
        ("path,text,start,end\na.wav,yes,2,1", 2, "not after the start"),
        ("path,text,Start (ms),End (ms)\na.wav,yes,200,900", 2, "not in seconds"),
        ("path,text,start_ms,end\na.wav,yes,200,0.9", 2, "start is not in seconds"),
        ("path,text,offset,duration_ms\na.wav,yes,0.2,700", 2, "end is not in seconds"),
        ("path,text,offset_samples\na.wav,yes,3200", 2, "not in seconds"),
    ],
)
def test_ambiguous_row_is_an_error(read, table, line, cause):
    [(actual_line, actual_cause)] = read(table)
    assert actual_line == line
    assert cause in actual_cause


def test_time_columns(read):
    table = "Audio;Text;Start (s);End (s);Notes\na.wav;x;1,234;2,5;\nb.wav;y;;3;\nc.wav;z;;;\n;;;;filled down"
    assert read(table, "offset") == [1.234, 0, None]
    assert read(table, "duration") == [1.266, 3, None]
