"""What researchers have on their disks: PDF, Word, mail, subtitles, Markdown and databases."""

import gzip
import io
import json
import random
import sqlite3
import zlib
from contextlib import closing
from email.message import EmailMessage

import pyarrow as pa
import pyarrow.feather
import pypdfium2 as pdfium
import pytest
from backports import zstd

from tests.inputs.sample_archives import RECORDS, as_records, read, write_file, zipped
from tests.inputs.test_readers_archives import (
    CASES,
    capture,
    check_garbled,
    garble,
    read_files,
    tei,
)
from xdomain_dask.errors import InputError, SettingsError

REPORT = (CASES / "pdf-with-text/reports/report_1984-02-13.pdf").read_bytes()


def turns_of(article):
    """Each turn's printed label, speaker and words."""
    ends = [start for start, _, _ in article.turns[1:]] + [None]
    return [
        (article.text[label:start], speaker, article.text[start:end].strip())
        for (label, start, speaker), end in zip(article.turns, ends, strict=True)
    ]


def lemmas_of(article):
    return [(article.text[start:stop], lemma) for start, stop, lemma in article.lemmas]


def with_scan(pdf=None):
    document, file = pdfium.PdfDocument(pdf) if pdf else pdfium.PdfDocument.new(), io.BytesIO()
    page, image = document.new_page(100, 100), pdfium.PdfImage.new(document)
    image.set_bitmap(pdfium.PdfBitmap.new_native(8, 8, pdfium.raw.FPDFBitmap_Gray))
    page.insert_obj(image)
    page.gen_content()
    document.save(file)
    return file.getvalue()


def test_a_scan_is_set_aside_and_scanned_pages_are_counted():
    files = {"1987_a.pdf": with_scan(), "1987_b.pdf": with_scan(REPORT), "1987_c.pdf": REPORT[:300]}
    result = read_files(files)
    assert [article.source for article in result.articles] == ["in/1987_b.pdf"]
    assert result.reasons == [(1, "scan without OCR"), (1, "unreadable PDF")]
    assert result.skipped == [("in/1987_b.pdf", "1 of its pages are pictures, and may need OCR")]


@pytest.mark.parametrize("block", [1, 10**7])
@pytest.mark.parametrize("original", ["txt", "html", "md"])
def test_a_pdf_beside_its_own_text_is_not_counted_twice(original, block):
    about = "<r><title>Report</title></r>"
    files = {f"1987.{original}": "Words", "1987.pdf": REPORT, "1988.pdf": REPORT, "1988.xml": about}
    result = read_files(files, block=block)
    assert [(a.date, a.title) for a in result.articles] == [("1987", None), ("1988", "Report")]
    assert result.skipped == [("in/1987.pdf", f"a copy of the .{original} file beside it")]


def test_a_word_file_gives_the_text_that_it_shows():
    box = "<txbxContent><p><r><t>Boxed</t></r></p></txbxContent>"
    body = (
        "<p><pPr><tabs><tab/></tabs></pPr><r><t>Kept</t></r><del><r><delText>gone</delText></r></del>"
        "<moveFrom><r><t>moved</t></r></moveFrom><ins><r><t> new</t><noBreakHyphen/><t>ish</t></r>"
        f"</ins><r><instrText>PAGE</instrText><Choice>{box}</Choice><Fallback>{box}</Fallback></r>"
        "<r><t>end</t></r></p><tbl><tr><tc><p><r><t>Cell</t></r></p></tc></tr></tbl>"
    )
    data = zipped({"word/document.xml": f'<document xmlns="w"><body>{body}</body></document>'})
    texts = read_files({"1987.docx": data, "1988": data}).texts
    assert texts == ["Kept new-ish\nBoxed\nend\n\nCell"] * 2


def message(text, charset="utf-8", cte="base64"):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "Zoë <z@example.org>", "Café"
    mail["Date"], mail["Message-ID"] = "Wed, 04 Mar 1987 23:30:00 -0800", "<1@example.org>"
    mail.set_content(text, charset=charset, cte=cte)
    return mail


def test_a_message_gives_its_body_once_and_no_attachment():
    both = message("Плain", "koi8-r", "quoted-printable")
    both.add_alternative("<p>Rich</p>", subtype="html")
    both.add_attachment("Attached", filename="a.txt")
    rich = message("")
    rich.set_content("<p>Only <b>rich</b></p>", subtype="html")
    prose = message("Hello\n\nFrom Monday to 1999\n>From here", cte="7bit")
    mbox = b"".join(
        b"From - Mon Mar  1 09:00:00 2021\n%b\n" % bytes(m) for m in (both, rich, prose)
    )
    result = read_files({"Inbox": mbox, "a.eml": bytes(both), "cur/123.host:2,S": bytes(rich)})
    hello = "Hello\n\nFrom Monday to 1999\nFrom here"
    assert result.texts == ["Плain", "Only rich", hello, "Плain", "Only rich"]
    assert {(a.date, a.title, a.fields["from"]) for a in result.articles} == {
        ("1987-03-04", "Café", "Zoë <z@example.org>")
    }


def test_a_memo_is_no_mail():
    memo = "From: The Secretary\nDate: 4 March 1950\nSubject: Coal\n\nWords"
    assert read_files({"1987.txt": memo}).texts == [memo]


def test_webvtt_gives_its_speakers_and_neither_notes_nor_styles():
    vtt = (
        "WEBVTT - news\n\nSTYLE\n::cue { color: red }\n\nintro\n00:01.000 --> 00:02.000 line:0\n"
        "<v.loud Ann>Tea &amp; <c.red>buns</c></v>\n\nNOTE check\nthis\n\n"
        "00:02.000 --> 00:03.000\n<v Ann>1987</v>\n<v Bob>- No.\n\n"
        "00:03.000 --> 00:04.000\nApplause\n"
    )
    (article,) = read_files({"1987.vtt": vtt}).articles
    expected = [("", "Ann", "Tea & buns\n1987"), ("", "Bob", "No."), ("", "", "Applause")]
    assert turns_of(article) == expected


def test_rolling_captions_count_each_line_once_and_a_repeated_word_twice():
    def subtitles(*cues):
        return "".join(f"{n}\n00:00:01,000 --> 00:00:02,000\n{c}\n\n" for n, c in enumerate(cues))

    rolling = subtitles(" \nOne<00:00:01.5><c> two</c>", "One two\n ", "One two\nthree", "three")
    files = {"1987.srt": rolling, "1988.txt": subtitles("{\\an8}No.", "No.", "Yes.")}
    assert read_files(files).texts == ["One two\nthree", "No.\nNo.\nYes."]


@pytest.mark.parametrize(
    "front",
    ["---\ndate: 1987-03-04\ncountry: NO\n---", '+++\ndate = 1987-03-04\ncountry = "NO"\n+++'],
)
def test_front_matter(front):
    (article,) = read_files({"a.md": f"{front}\nA [link](to/page.md)."}, by="country").articles
    assert (article.date, article.place, article.text) == ("1987-03-04", "NO", "A link.")


def test_front_matter_that_is_broken_or_none():
    rules = "---\nA line between rules\n---\nWords"
    files = {
        "1987.md": rules,
        "a.md": "---\ntitle: a: b\n---\nx",
        "b.md": "---\na: &a 1\nb: *a\n---\nx",
    }
    result = read_files(files)
    assert (result.texts, result.reasons) == ([rules], [(1, "invalid front matter")] * 2)


def arrow_stream(table):
    file = io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return file.getvalue()


def test_a_saved_dataset_has_named_labels_and_its_caches_are_not_read():
    features = {"country": {"names": ["AUS", "USA"], "_type": "ClassLabel"}}
    rows = [record | {"country": int(record["country"] == "USA")} for record in RECORDS]
    notes = {"huggingface": json.dumps({"info": {"features": features}})}
    data = arrow_stream(pa.Table.from_pylist(rows, metadata=notes))
    files = {"train/data-00000-of-00001.arrow": data, f"train/cache-{'0' * 16}.arrow": data}
    result = read_files(files | {"dataset_dict.json": '{"splits": ["train"]}'})
    assert (as_records(result.articles), result.rejected) == (RECORDS, [])


def test_feather_and_a_file_of_articles_named_state(tmp_path):
    pyarrow.feather.write_feather(pa.Table.from_pylist(RECORDS), tmp_path / "a.feather")
    write_file(tmp_path, "state.json", json.dumps(RECORDS))
    assert as_records(read(tmp_path).articles) == RECORDS * 2


def database(path, *tables):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE settings (name, value)")
        for table in tables:
            connection.execute(f"CREATE TABLE '{table}' (id, date, country, title, text)")
            rows = [tuple(record.values()) for record in RECORDS]
            connection.executemany(f"INSERT INTO '{table}' VALUES (?, ?, ?, ?, ?)", rows)
    return path


def test_sqlite(tmp_path):
    path = database(tmp_path / "news #1.db", 'the "news"')
    assert as_records(read(path).articles) == RECORDS
    assert as_records(read_files({"a.gz": gzip.compress(path.read_bytes())}).articles) == RECORDS
    assert [file.name for file in tmp_path.iterdir()] == [path.name]
    two = database(tmp_path / "two.sqlite", "old", "new")
    with pytest.raises(InputError, match="tables 'new', 'old'.*--sheet"):
        read(two)
    assert as_records(read(two, sheet="old").articles) == RECORDS
    with pytest.raises(InputError, match="SQLite.*settings has 'name', 'value'.*--text-field"):
        read(database(tmp_path / "none.db"))


def test_a_database_with_rows_still_in_its_log_is_refused(tmp_path):
    with closing(sqlite3.connect(path := database(tmp_path / "a.db", "news"))) as connection:
        connection.executescript("PRAGMA journal_mode=WAL; INSERT INTO news (text) VALUES ('x')")
        with pytest.raises(InputError, match="-wal file"):
            read(path)


@pytest.mark.parametrize(
    "case", ["mailbox", "markdown-front-matter", "pdf-with-text", "saved-dataset", "subtitles",
             "word-documents", "warc-content-encoding", "tei-compact-words", "tei-drama-events"]
)  # fmt: skip
def test_garbled_bytes_give_valid_articles_or_an_input_error(case):
    path = min(file for file in (CASES / case).rglob("*.*") if file.suffix != ".json")
    chance = random.Random(0)
    for _ in range(30):
        check_garbled(garble({path.name: path.read_bytes()}, chance))


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(SettingsError, match="--format must be one of alto, arrow, .*not 'doc'"):
        read_files({"a.txt": "Words"}, format="doc")


# Crawls and pages


def served(body, headers):
    return capture(body, kind=f"text/html\r\n{headers}")


def test_a_crawled_page_is_unpacked_and_never_read_packed(capfd):
    page = b"<p>Ferry " + b"news " * 40
    brotli, packed = pa.compress(page, "brotli", asbytes=True), gzip.compress(page)
    bodies = [
        (brotli, "br"),
        (zstd.compress(page), "zstd"),
        (zlib.compress(page), "deflate"),
        (zlib.compress(page, wbits=-15), "deflate"),
        (gzip.compress(brotli), "br, gzip"),
        (page, "br"),
        (b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed), packed), "gzip\r\nTransfer-Encoding: Chunked"),
        (packed[:-20], "gzip"),
        (brotli, "dcb"),
    ]
    crawl = b"".join(served(body, f"Content-Encoding: {name}") for body, name in bodies)
    result = read_files({"a.warc": crawl})
    assert result.texts == [page[3:-1].decode()] * 7
    assert result.reasons == [(8, "broken bytes"), (9, "broken bytes")]
    with pytest.raises(InputError, match="longer than it says"):
        read_files({"a.warc": capture(page).replace(b"Ferry", b"Ferry and more") + crawl})
    assert capfd.readouterr().err == ""


TEASERS = "<article><h2><a href='/1'>Marrow</a></h2><p>A giant marrow took the cup.</article>" * 3


@pytest.mark.parametrize(
    "body",
    [
        f"<main>{TEASERS}<div><h1>Gale</h1><p>Slates fell.</div></main>",
        f"<article><h1>Gale</h1><p>Slates fell.</p>{TEASERS}</article>",
        f"{TEASERS}<article><h2>Gale</h2><p>Slates fell.</article>",
        f"{TEASERS}<article><h1><a href='/gale'>Gale</a></h1><p>Slates fell.</article>",
        f"{TEASERS.replace('h2', 'h1')}<article><h1>Gale</h1><p>Slates fell.</article>",
        "<p>Menu<article><h2><a href='/gale'>Gale</a></h2><p>Slates fell.</article>",
    ],
)
def test_only_a_pages_own_story_is_read(body):
    assert read_files({"1987.html": f"<body>{body}"}).texts == ["Gale\n\nSlates fell."]


# Turns and lemmas


def test_tei_turns_have_one_name_for_each_speaker():
    cast = "<person xml:id='h'><persName><a>Prince</a><b>Hal</b></persName></person>"
    body = (
        "<body><head>Act 1</head><sp who='#h'><speaker>Hal.</speaker><l>Go</l><stage>Exit</stage>"
        "<l>now</l></sp><sp><speaker>Maid:</speaker><p>Yes</p></sp><p>Pause</p>"
        "<u who='#h #x'>Both</u></body>"
    )
    (article,) = read_files({"1987.xml": tei(body, cast)}).articles
    assert turns_of(article) == [
        ("Hal.", "Prince Hal", "Go"),
        ("", "", "Exit"),
        ("", "Prince Hal", "now"),
        ("Maid:", "Maid", "Yes"),
        ("", "", "Pause"),
        ("", "Prince Hal, x", "Both"),
    ]
    assert read_files({"1987.xml": tei("<body><p>Prose</p></body>")}).articles[0].turns is None


def test_tei_lemmas():
    body = (
        "<body><p>\n <w lemma='go'>We<lb break='no'/>nt</w><w>du<w lemma='de'/><w lemma='le'/></w>"
        "<w lemma='do'>do</w><w lemma='not'>n't</w><pc>,</pc>"
        "<hi><w lemma='see'>saw</w></hi><num>2</num></p></body>"
    )
    (article,) = read_files({"a.xml": tei(body)}).articles
    assert article.text == "Went du don't, saw 2"
    assert lemmas_of(article) == [
        ("Went", "go"), ("du", "de"), ("du", "le"), ("do", "do"), ("n't", "not"), ("saw", "see")
    ]  # fmt: skip


def test_conllu_lemmas_speakers_and_dates_of_sentences():
    def sentence(comments, *rows):
        return comments + "".join("\t".join([*row.split(), *"_" * 7]) + "\n" for row in rows) + "\n"

    text = sentence("# date = 1987\n# speaker = Ann\n", "1-2 du _", "1 de de", "2 le le", "3 x _")
    text += sentence("# speaker = Bob\n", "1 went go") + sentence("# date = 1988\n", "1 saw see")
    first, second = read_files({"a.conllu": text}).articles
    assert lemmas_of(first) == [("du", "de"), ("du", "le"), ("went", "go")]
    assert turns_of(first) == [("", "Ann", "du x"), ("", "Bob", "went")]
    assert (first.date, second.date, second.turns) == ("1987", "1988", None)


@pytest.mark.parametrize("row", ["{0}\tNN\t{1}", "{0}\t{1}\tNN", "{0}\t{2}\tNN\t{1}"])
def test_a_vertical_file_shows_its_lemma_column(row):
    pairs = [("The", "the"), ("cat", "cat"), ("went", "go")]
    the, cat, went = (row.format(form, lemma, form.lower()) for form, lemma in pairs)
    text = (
        f'\x1b[32m<text date="1987">\x1b[0m\n<u who="A">\n{the}\n<ne>\n{cat}\n</ne>\n{went}\n</u>\n'
    )
    (article,) = read_files({"a.vrt": text}).articles
    assert (lemmas_of(article), turns_of(article)) == (pairs, [("", "A", "The cat went")])


@pytest.mark.parametrize(
    ("source", "date"),
    [
        ('<bibl type="digitalSource"><date>2015</date></bibl>', None),
        ("<bibl><date>1890</date></bibl><bibl><date>1852</date></bibl>", "1852"),
        (
            '<bibl type="digitalSource"><bibl type="original"><date>1852</date></bibl></bibl>',
            "1852",
        ),
        ("<bibl><date>in the old king's time</date></bibl>", None),
        ('<bibl><date notBefore="1850"/></bibl>', None),
        ('<bibl><date from="1850-03" to="1851"/></bibl>', "1850-03/1851"),
    ],
)
def test_a_tei_text_is_dated_by_its_earliest_printed_source(source, date):
    header = (
        f"<publicationStmt><date>2021</date></publicationStmt><sourceDesc>{source}</sourceDesc>"
    )
    assert read_files({"a.xml": tei("<body>Words</body>", header)}, need_date=False).dates == [date]


def test_a_document_without_an_author_does_not_get_its_folder_for_one():
    result = read_files({"novels/a.xml": tei("<body>Words</body>")}, by="author")
    assert result.reasons == [(1, "no place")]
