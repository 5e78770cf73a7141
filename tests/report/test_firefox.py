"""Back and print, in which browsers differ most, on pages that Firefox opens as files.

Playwright cannot drive Debian's Firefox, so these tests speak WebDriver BiDi to it.
"""

import base64
import io
import itertools
import json
import shutil
import subprocess
import time

import pytest

from fusion_sim.report.figures.rendering import Gallery
from fusion_sim.report.page import html

client = pytest.importorskip("websockets.sync.client")
pypdf = pytest.importorskip("pypdf")
PATIENCE = 60  # seconds
# Without its cache of live pages, Firefox loads a page anew after Back and restores the controls.
PREFERENCES = """
user_pref("browser.sessionhistory.max_total_viewers", 0);
user_pref("network.dns.disabled", true);
"""


class Firefox:
    def __init__(self, socket, folder):
        self.socket, self.folder, self.numbers = socket, folder, itertools.count()
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        reply = json.loads(self.socket.recv(PATIENCE))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, text):
        path = self.folder / f"page {next(self.numbers)}.html"
        path.write_text(text, encoding="utf-8")
        self.send("browsingContext.navigate", context=self.tab, url=path.as_uri(), wait="complete")

    def evaluate(self, script):
        target = {"context": self.tab}
        outcome = self.send("script.evaluate", expression=script, target=target, awaitPromise=True)
        assert outcome["type"] == "success", outcome
        return outcome["result"].get("value")

    def leave_and_go_back(self):
        self.evaluate("window.isFirstVisit = true")
        self.open("<p>Elsewhere")
        self.send("browsingContext.traverseHistory", context=self.tab, delta=-1)
        deadline = time.monotonic() + PATIENCE
        while not self.evaluate("document.querySelector('main svg text') !== null"):
            assert time.monotonic() < deadline, "the page was not drawn after Back"
            time.sleep(0.05)
        assert not self.evaluate("window.isFirstVisit")

    def printed(self):
        """The text of each A4 page."""
        a4 = {"width": 21, "height": 29.7}
        pdf = self.send("browsingContext.print", context=self.tab, page=a4, background=True)["data"]
        pages = pypdf.PdfReader(io.BytesIO(base64.b64decode(pdf))).pages
        return [page.extract_text() for page in pages]


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not installed")
    profile = tmp_path_factory.mktemp("profile")
    (profile / "user.js").write_text(PREFERENCES)
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            announcement = next(line for line in process.stderr if "BiDi listening on" in line)
            address = f"{announcement.split()[-1]}/session"
            with client.connect(address, max_size=None, proxy=None) as socket:
                yield Firefox(socket, tmp_path_factory.mktemp("pages"))
        finally:
            process.terminate()


def page_of(result):
    return html.page(result, Gallery(result))


def test_back_keeps_the_target_the_time_and_the_class(firefox, make_run):
    firefox.open(page_of(make_run(targets=("alpha", "bravo"), steps=300)))
    firefox.evaluate("""
        for (const [id, value] of [["target", "bravo"], ["zoom", "100"], ["slider", "250"]]) {
          byId(id).value = value;
          for (const kind of ["input", "change"]) byId(id).dispatchEvent(new Event(kind));
        }
        document.querySelector("#classes button[title=car]").click();
    """)
    before = firefox.evaluate("document.querySelector('main').innerText")
    assert "Why is car" in before and "at 251 s?" in before and "bravo (truth" in before
    firefox.leave_and_go_back()
    assert firefox.evaluate("document.querySelector('main').innerText") == before


def test_back_keeps_the_strategies_that_were_hidden(firefox, comparison):
    firefox.open(page_of(comparison))
    firefox.evaluate("document.querySelectorAll('#toggles input')[1].click()")
    firefox.leave_and_go_back()
    assert firefox.evaluate("document.querySelectorAll('figure:first-child .series').length") == 2


def test_a_printed_run_fills_its_first_page_and_has_every_column(firefox, make_run):
    firefox.open(page_of(make_run(list("abcdef"), list("ghijklm"))))
    assert "Gap to the leader" in firefox.printed()[0]
    classes = [f"activity{letter}" for letter in "ABCDEGHIJKLMNOPQRST"]
    firefox.open(page_of(make_run(classes)))
    evidence = "".join(firefox.printed()).split("What each sensor says")[1].split("Story")[0]
    assert all(name in "".join(evidence.split()) for name in [*classes, "Ignorance"])
    assert firefox.evaluate("document.querySelector('.sheet') === null")
