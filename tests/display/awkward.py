"""Text that a browser or Matplotlib would take for markup, and ways to see what they made of it."""

from html.parser import HTMLParser
from itertools import combinations

from tests.support import PLANTED, articles

SCRIPT = "<script>document.title='ran'</script>"
# Neither formula is valid, so Matplotlib raises an error if it tries to typeset one.
QUERY, ANSWER = "$x^^$<u>", "$y__$<img/src=x>"
HERE, THERE = "<i>Here $^^$", "The Federated States & Territories of <u>There"


def awkward_articles():
    """For the whitespace tokenizer: the planted corpus, with markup in every field."""
    for article in articles():
        late = article["date"] > "2000"
        planted, term = (PLANTED[2][0], QUERY) if late else (PLANTED[2][1], ANSWER)
        text = article["text"].replace(".", "").replace(planted, f"{term} {SCRIPT}")
        yield article | {
            "id": f"<s>{article['id']}",
            "title": f"$^^$ {SCRIPT} " + "long " * 20,
            "place": HERE if late else THERE,
            "text": text,
        }


class Page(HTMLParser):
    """The ``tags`` and ``text`` that a browser finds, and the text ``inside`` each tag or id."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.inside, self._open = set(), [], {}, None
        self._pieces = []
        self.feed(html)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self._open = dict(attributes).get("id", tag)
        self._pieces.append(" " * (tag in ("td", "th")))

    def handle_endtag(self, tag):
        self._open = None

    def handle_data(self, data):
        self.inside.setdefault(self._open, []).append(data)
        self._pieces.append(data)

    @property
    def has_foreign_markup(self):
        return bool(self.tags & {"script", "i", "u", "s"}) or ("src", "x") in self.attributes


def labels_of(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def faults_in(figure):
    """Labels that overlap, are cut off or are tiny, by their extents as drawn."""
    figure.canvas.draw()
    texts = figure.axes[0].texts
    boxes = [(text.get_text(), text.get_window_extent()) for text in texts]
    return [
        *(f"{a} overlaps {b}" for (a, x), (b, y) in combinations(boxes, 2) if x.overlaps(y)),
        *(f"{a} is cut off" for a, box in boxes if figure.bbox.count_contains(box.corners()) < 4),
        *(f"{text.get_text()} is tiny" for text in texts if text.get_fontsize() < 8),
    ]
