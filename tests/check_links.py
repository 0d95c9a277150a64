"""Fail if a page of the built site links to a page, heading or picture that is not there.

Fail too if it shows stray output, or a picture with no description.
"""

import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

STRAY = re.compile(
    r"cell-output-stderr|cell-output-error|<script src=.http|\d+%\||\w*Warning: |(?<![\w.])/(?:tmp|home|root|work|Users)/\w+"
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.ids, self.links, self.undescribed = {""}, [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.ids |= {value for name, value in attrs if name == "id"}
        self.links += [value for name, value in attrs if name in ("href", "src") and value]
        if tag == "img" and not dict(attrs).get("alt"):
            self.undescribed.append(dict(attrs)["src"][:60])


pages = {path.resolve(): Page(path) for path in Path(sys.argv[1]).rglob("*.html")}
broken = []
for path, page in pages.items():
    broken += [f"{path.name}: stray {found!r}" for found in STRAY.findall(path.read_text(encoding="utf-8"))]
    broken += [f"{path.name}: no alt text for {picture}" for picture in page.undescribed]
    for link in map(urlsplit, page.links):
        target = (path.parent / unquote(link.path)).resolve() if link.path else path
        if not link.scheme and not (
            unquote(link.fragment) in pages[target].ids if target in pages else target.exists()
        ):
            broken.append(f"{path.name}: {link.geturl()}")
print("\n".join(sorted(set(broken))) or f"the links of {len(pages)} pages are sound")
sys.exit(bool(broken) or not pages)
