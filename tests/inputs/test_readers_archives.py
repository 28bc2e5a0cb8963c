"""What is particular to TEI, ALTO, web pages, news downloads and tagged corpora."""

import contextlib
import dataclasses
import gzip
import json
import random
import tempfile
from functools import partial
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.inputs.sample_archives import dated, read, seeded, tar, write_file, zipped
from xdomain_dask.errors import InputError
from xdomain_dask.text.tokens import Tokenizer

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def save(tmp_path):
    return partial(write_file, tmp_path)


# Each writer makes {name: text} from documents that are lists of words, all of 4 March 1987.


def tei(text, header='<sourceDesc><bibl><date when="1987-03-04"/></bibl></sourceDesc>'):
    return f"<TEI><teiHeader><fileDesc>{header}</fileDesc></teiHeader><text>{text}</text></TEI>"


def as_tei(documents):
    texts = (f"<text><body><p>{escape(' '.join(words))}</p></body></text>" for words in documents)
    return {"a.xml": tei(f"<group>{''.join(texts)}</group>")}


def page(*blocks):
    def block(n, words):
        strings = "".join(f"<String CONTENT={quoteattr(word)}/>" for word in words)
        return f'<TextBlock ID="b{n}"><TextLine>{strings}</TextLine></TextBlock>'

    return f"<alto><Layout>{''.join(block(*each) for each in enumerate(blocks))}</Layout></alto>"


def mets(articles):
    area = '<div TYPE="ARTICLE"><div><fptr><area FILEID="p" BEGIN="b{}"/></fptr></div></div>'
    return (
        '<mets xmlns:x="http://www.w3.org/1999/xlink"><dmdSec><dateIssued>1987-03-04</dateIssued>'
        '</dmdSec><file ID="p"><FLocat x:href="file://./ALTO/1.xml"/></file>'
        f"<structMap>{''.join(map(area.format, range(articles)))}</structMap></mets>"
    )


def as_alto(documents):
    return {"ALTO/1.xml": page(*documents), "issue-METS.xml": mets(len(documents))}


def html(words):
    return (
        f"<html><meta name=DC.date content=1987-03-04><nav>Home</nav><p>{escape(' '.join(words))}"
    )


def capture(body, status="200 OK", kind="text/html"):
    block = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\n\r\n".encode() + body
    head = (
        "WARC/1.0\r\nWARC-Type: response\r\nWARC-Date: 1987-03-04T10:00:00Z\r\n"
        f"WARC-Target-URI: http://example.org/\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"


def each_of(name, template, join=" ".join):
    return lambda documents: {name: "".join(template.format(join(words)) for words in documents)}


def conllu_rows(words):
    return "".join(f"{n}\t{w}\t{w.upper()}\t_\t_\t_\t0\t_\t_\t_\n" for n, w in enumerate(words, 1))


WRITERS = {
    "tei": as_tei,
    "alto": as_alto,
    "html": lambda documents: {f"{n}.html": html(words) for n, words in enumerate(documents)},
    "warc": lambda documents: {"a.warc": b"".join(capture(html(w).encode()) for w in documents)},
    "beside": lambda documents: {
        f"{n}{ending}": text
        for n, words in enumerate(documents)
        for ending, text in {
            ".txt": " ".join(words),
            ".xml": "<m><date>1987-03-04</date></m>",
        }.items()
    },
    "nexis": each_of(
        "a.txt",
        "  Dokument 1 von 9\n\n  Blatt\n\n  Mittwoch 4. März 1987\n\nTitel\n\nLÄNGE: 5 Wörter\n\n"
        "{}\n\nUPDATE: 5. März 1987\n\n  Copyright 1987\n\n",
    ),
    "nexis page": each_of(
        "a.html",
        "<div>1 of 9 DOCUMENTS</div><p>Echo<p>March 4, 1987<p>Title<p><b>LENGTH: </b>5 words"
        "<p>{}<p>LOAD-DATE: March 5, 1987",
        lambda words: escape(" ".join(words)),
    ),
    "nexis uni": each_of(
        "a.txt",
        "Title\nEcho\nMarch 4, 1987 Wednesday 9:33 AM GMT\n\nCopyright 1987 Echo\nLength: 5 words\n"
        "Body\n\n{}\n\nLoad-Date: March 5, 1987\n\nEnd of Document\n",
    ),
    "factiva": each_of(
        "a.txt",
        "Title\n\n5 words\n4 March 1987\n10:15\nEcho\nEnglish\n(c) Echo\n\n{}\n\n"
        "Document ECHO000019870304e13h00001\n\n",
    ),
    "conllu": each_of("a.conllu", "# newdoc\n# meta::date = 1987-03-04\n{}\n", conllu_rows),
    "vertical": each_of(
        "a.txt",
        '<text date="1987-03-04">\n<s>\n{}</s>\n</text>\n',
        lambda words: "".join(f"{escape(word)}\tNN\t{escape(word.upper())}\n" for word in words),
    ),
}
DOCUMENTS = st.lists(
    st.lists(st.from_regex(r"[a-zé][a-zñß&<\"0-9]{0,5}", fullmatch=True), min_size=5, max_size=9),
    min_size=1,
    max_size=3,
)


def read_files(files, **options):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            write_file(Path(folder), f"in/{name}", data)
        return read(f"{folder}/in", **options)


@pytest.mark.parametrize("kind", WRITERS)
@settings(seeded, max_examples=12)
@given(DOCUMENTS)
def test_what_was_written_is_read(kind, documents):
    result = read_files(WRITERS[kind](documents))
    assert [text.split() for text in result.texts] == documents
    assert set(result.dates) == {"1987-03-04"}


def garble(files, chance):
    """Change, cut out or repeat a few stretches of one file."""
    name = chance.choice(sorted(files))
    data = bytearray(files[name].encode() if isinstance(files[name], str) else files[name])
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        new = chance.choice([chance.randbytes(1), b"", b"\n", data[other : other + 40]])
        data[at : at + chance.choice([0, 1, 1, 9, 60])] = new
    return files | {name: bytes(data)}


def check_garbled(files):
    with contextlib.suppress(InputError):
        result = read_files(files)
        for record in result.articles + result.rejected:
            json.dumps(dataclasses.asdict(record), ensure_ascii=False, allow_nan=False).encode()
        for text in result.texts:
            assert [form for form, _, _ in Tokenizer().located(text)] == Tokenizer().forms(text)


@pytest.mark.parametrize("kind", WRITERS)
def test_garbled_bytes_give_valid_articles_or_an_input_error(kind):
    chance, files = random.Random(0), WRITERS[kind]([["café", "a", "b", "c", "d"]] * 2)
    for _ in range(40):
        check_garbled(garble(files, chance))


@pytest.mark.parametrize("kind", WRITERS)
def test_the_limit_on_record_size(kind):
    with pytest.raises(InputError, match="--max-record-bytes"):
        read_files(WRITERS[kind]([["word"] * 1000]), max_record_bytes=4000)


def test_tei_gives_the_sources_words(save):
    body = (
        "<front>Preface</front><body><head>News</head><p>A har-\n <lb break='no'/>bour<fw>12</fw>"
        "<note>Ed.</note> of <choice>\n<abbr>St</abbr>\n<expan>Saint</expan>\n</choice>s "
        "<del>Paul</del><app><lem>Peter</lem><rdg>Petr</rdg></app>, gov-<lb/>ern</p>"
        "<p><w>two</w><w>words</w></p></body>"
    )
    assert read(save("a.xml", tei(body))).texts == [
        "News\n\nA harbour of Saints Peter, gov-\nern\n\ntwo words"
    ]


@pytest.mark.parametrize(
    ("edition", "source", "date"),
    [
        ("2021", "<author>Swift, <date>1667</date></author><date>[1726?]</date>", "1726"),
        ("2021", '<date notBefore="1726" notAfter="1728"/>', "1726/1728"),
        ("2005-10-18", "<date>2016-04-12</date>", "2005-10-18"),
        ("2021", "", None),
    ],
)
def test_a_tei_edition_never_dates_an_older_text(save, edition, source, date):
    header = (
        f"<publicationStmt><date>{edition}</date></publicationStmt>"
        f"<sourceDesc><bibl>{source}</bibl></sourceDesc>"
    )
    path = save("in/a.xml", tei("<body>Words</body>", header))
    assert read(path, need_date=False).dates == [date]
    assert read(path, date_field="edition_date").dates == [edition]


def test_alto_without_its_mets_and_mets_without_its_alto(save):
    alone = {"1987-03-04/1.xml": page(["One"], ["Two"]), "1987-03-04/1.txt": "One Two"}
    assert read_files(alone).texts == ["One\nTwo"]
    assert read_files({"mets.xml": mets(2)}).reasons == [(1, "missing page")] * 2
    result = read_files({"mets.xml": mets(1), "ALTO/1.xml": page(["One"], ["Two", "more"])})
    assert result.texts == ["One"]
    assert result.skipped[0].reason.startswith("2 words")


def test_metadata_beside_a_text_overrules_its_path_in_any_order(save):
    about = "<r><journal><title>Echo</title></journal><title>Rain</title><issued>1987</issued></r>"
    members = {"2001_meta.xml": about.encode(), "1990.txt": b"Other", "2001.txt": b"Words"}
    first, second = read(save("news.tar", tar(members))).articles
    assert (first.text, first.date, first.title) == ("Words", "1987", "Rain")
    assert (first.fields, second.date) == ({"journal": "Echo"}, "1990")


def test_a_crawl_gives_its_pages_and_notices_a_cut(save):
    data = capture(b"Gone", "404 Not Found") + capture(b"\x89PNG", kind="image/png")
    data += capture("<p>Москва".encode("koi8-r"), kind="text/html; charset=KOI8-R")
    data += capture(
        "<meta charset=cp1251><p>Москва".encode("cp1251"), kind="text/html;charset=idna"
    )
    result = read(save("a.warc.gz", gzip.compress(data)))
    assert result.texts == ["Москва"] * 2
    assert result.skipped[0].reason.startswith("2 captures")
    for cut in range(5, 190):
        with pytest.raises(InputError, match="truncated"):
            read(save("a.warc", data[:-cut]))


def test_control_characters_in_a_page(save):
    assert read(save("1987.html", "<p>a\x0c<b>b</b>\x01<p>c")).texts == ["a b\x01\n\nc"]


def test_nexis_uni_in_a_word_file(save):
    def word_file(text):
        lines = "".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in text.split("\n"))
        return zipped({"word/document.xml": f'<w:document xmlns:w="w">{lines}</w:document>'})

    download = WRITERS["nexis uni"]([["Rain"], ["Sun"]])["a.txt"]
    result = read_files(
        {"a.txt": "No date", "a.docx": word_file(download), "b_1987.docx": word_file("A letter")}
    )
    assert [(a.title, a.text, a.fields.get("publication")) for a in result.articles] == [
        ("Title", "Rain", "Echo"),
        ("Title", "Sun", "Echo"),
        (None, "A letter", None),
    ]


def test_forms_or_lemmas(save):
    rows = [("1-2", "du", "_"), ("1", "de", "de"), ("2", "le", "le"), ("3", "pains", "pain")]
    rows += [("3.1", "implied", "implied"), ("4", "1 000", "_")]
    path = save("1987.conllu", "".join("\t".join([*row, *"_" * 7]) + "\n" for row in rows))
    assert read(path).texts == ["du pains 1 000"]
    assert read(path, text_field="lemma").texts == ["de le pain 1 000"]
    assert (
        read(CASES / "vrt/corpus", text_field="lemma").texts[0].startswith("the teacher open the")
    )


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("HD Title\nWC 5 words\nLP Text\nAN Document ECHO000019870304e13h00001\n", "Factiva"),
        ("Title\n\nFull text: Words\n\nProQuest document ID: 12\n", "ProQuest"),
    ],
)
def test_other_downloads_are_refused_by_name(save, text, name):
    with pytest.raises(InputError, match=name):
        read(save("1987.txt", text))


@pytest.mark.parametrize(
    ("numbers", "dates"),
    [
        ([15477, 31840], ["1942-05-16", "1987-03-04"]),
        ([1987, 1988, 19877], ["1987", "1988"]),
        ([198703041015, 201205170605], ["1987-03-04", "2012-05-17"]),
        ([198703041015, 198799999999, 199999999999], ["1976-04-18", "1976-04-19", "1976-05-03"]),
        ([864000001, 99999999999, 199999999999], ["1970-01-11", "1973-03-03", "1976-05-03"]),
        ([541814400, 541814400000, 541814400000], ["1987-03-04"] * 3),
    ],
)
def test_a_number_is_read_in_the_light_of_the_files_others(save, numbers, dates):
    assert read(save("a.jsonl", dated(*numbers))).dates == dates


@pytest.mark.parametrize(
    ("number", "kind", "date"),
    [
        (15477, "r", "2012-05-17"),
        (-3653, "r", "1960-01-01"),
        (-20000000001, "seconds", "1336-03-23"),
    ],
)
def test_a_number_that_can_be_two_dates_names_the_option(save, number, kind, date):
    path = save("a.jsonl", dated(number))
    with pytest.raises(InputError, match=f"line 1: .*--date-numbers {kind} for {date}"):
        read(path)
    assert read(path, date_numbers=kind).dates == [date]
