"""Drive the widgets in JupyterLab, or open every page of the built site, in headless Chromium.

python tests/check_browser.py widgets       # also rewrites the screenshots in nbs/images
python tests/check_browser.py site FOLDER   # screenshots go to FOLDER

Needs `pip install playwright jupyterlab`, and `chromium` on the PATH.
"""

import functools
import http.server
import os
import re
import secrets
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import nbformat
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]

# Milliseconds from a key press until one of the widget's pictures changes.
WATCH = """widget => { window.latency = new Promise(done => {
    let start; document.addEventListener("keydown", () => start = performance.now(), {once: true, capture: true});
    new MutationObserver(() => start && done(performance.now() - start))
        .observe(widget, {subtree: true, attributeFilter: ["src"]}); }); }"""

WIDE_MATHS = """[...document.querySelectorAll(".katex-display")].filter(block => block.scrollWidth > block.clientWidth + 2)
    .map(block => block.querySelector("annotation").textContent)"""
SEARCHES = {
    "invariance images": "reference/python",
    "learning rule": "book/rbm/machine",
    "table 1": "results/rbms",
    "pool_sigma": "reference/python",
    "classify": "reference/commands",
}


def slide(page, widget, slider, presses):
    widget.locator(".noUi-handle").nth(slider).focus()
    times = []
    for _ in range(presses):
        widget.evaluate(WATCH)
        page.keyboard.press("ArrowRight")
        times.append(page.evaluate("window.latency"))
        page.wait_for_timeout(100)
    return statistics.median(times)


def drive(page, name, widget):
    if name == "training":
        widget.locator(".widget-play button").first.click()
        start = time.perf_counter()
        widget.get_by_text(re.compile(r"3,\d+ batches")).wait_for(timeout=120_000)
        widget.locator(".widget-play button").first.click()
        return print(f"training: a picture every {10 * (time.perf_counter() - start):.0f} ms")
    if name == "invariance":
        widget.locator("select").nth(1).select_option("rotation")
    took = slide(
        page, widget, 0 if name == "filters" else 1, {"filters": 50, "capsules": 15, "invariance": 5}[name]
    )
    print(f"{name}: {took:.0f} ms from key to picture")


def widgets(browser):
    names, token = ["capsules", "filters", "invariance", "training"], secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        cells = [
            nbformat.v4.new_code_cell(f"from invfeat import widgets\nwidgets.{name}()") for name in names
        ]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), Path(folder, "play.ipynb"))
        options = (
            f"--no-browser --allow-root --ip=127.0.0.1 --port={port} --IdentityProvider.token={token}".split()
        )
        offline = [
            "--LabApp.news_url=None",
            "--LabApp.extension_manager=readonly",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        ]
        home = os.environ | {"JUPYTER_CONFIG_DIR": str(Path(folder, ".jupyter"))}
        lab = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options, *offline],
            cwd=folder,
            env=home,
            stderr=subprocess.DEVNULL,
        )
        try:
            while socket.socket().connect_ex(("127.0.0.1", port)) and lab.poll() is None:
                time.sleep(0.2)
            page = browser.new_page(viewport={"width": 1300, "height": 2400})
            page.goto(f"http://127.0.0.1:{port}/lab/tree/play.ipynb?token={token}")
            page.get_by_text("| Idle").wait_for(timeout=120_000)
            page.add_style_tag(content="#react-toastify-container { display: none }")
            for index, name in enumerate(names):
                page.locator(".jp-Cell .cm-content").nth(index).click()
                page.keyboard.press("Control+Enter")
                widget = page.locator(".jp-Cell").nth(index).locator(".jp-OutputArea-output")
                widget.locator("img").first.wait_for(timeout=120_000)
                drive(page, name, widget)
                page.wait_for_timeout(1000)
                widget.screenshot(path=ROOT / "nbs" / "images" / f"widget-{name}.png")
        finally:
            lab.terminate()
            lab.wait()


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def site(browser, shots):
    server = http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Quiet, directory=ROOT / "_docs")
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address, page, faults = f"http://127.0.0.1:{server.server_port}/", browser.new_page(), []
    page.route(
        lambda url: not url.startswith(address),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    for path in sorted((ROOT / "_docs").rglob("*.html")):
        name = path.relative_to(ROOT / "_docs").with_suffix("").as_posix()
        page.goto(f"{address}{name}.html")
        for width in 1280, 390:
            page.set_viewport_size({"width": width, "height": 900})
            page.wait_for_timeout(100)
            if page.evaluate("document.documentElement.scrollWidth") > width:
                faults.append(f"{name} is wider than {width} pixels")
            page.screenshot(path=Path(shots, f"{name.replace('/', '-')}-{width}.png"), full_page=True)
        faults += [f"{name}: an equation is wider than a phone: {tex}" for tex in page.evaluate(WIDE_MATHS)]
        if page.evaluate("[...document.images].some(image => !image.naturalWidth)"):
            faults.append(f"{name} has a broken picture")
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(address)
    for query, expected in SEARCHES.items():
        page.locator("#quarto-search input").fill(query)
        page.wait_for_timeout(1000)
        first = page.locator("a.search-result-link").first.get_attribute("href")
        if expected not in first:
            faults.append(f"a search for {query!r} finds {first} first")
    page.goto(address)
    page.locator("a.sidebar-item-text", has_text="Tutorials").press("Enter")
    page.locator("#quarto-sidebar").get_by_text("Your own photos").wait_for()
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        {"widgets": widgets, "site": site}[sys.argv[1]](chromium, *sys.argv[2:])
