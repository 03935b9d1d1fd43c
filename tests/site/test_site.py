"""The site that `make docs` builds, in Chromium: `make test-docs`."""

import re
import shutil
import threading
from functools import cache, partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from datasets import ROOT

SITE = ROOT / "build/docs"
SCREENSHOTS = ROOT / "build/docs-screenshots"
PAGES = sorted(path for path in SITE.rglob("*.html") if "rustdoc" not in path.parts)
# The generated pages of one kind are alike, so the browser gets one of each.
SHOWN = [path for path in PAGES if path.parent.name not in ("python", "r")] + [
    SITE / "api/python/leafwise.LGBMClassifier.html",
    SITE / "api/python/leafwise.xgboost.dask.DaskXGBRFClassifier.html",
    SITE / "api/r/lgb.train.html",
    SITE / "rustdoc/leafwise_core/index.html",
]
DESKTOP, PHONE = (1400, 1000), (360, 740)


class Page(HTMLParser):
    """A page's anchors, what it links to, and what it loads."""

    def __init__(self, path):
        super().__init__()
        self.anchors, self.links, self.loads = {""}, set(), set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.anchors.add(attributes.get("id"))
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).add(address)


read = cache(Page)


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def served():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=SITE)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def chromium():
    options = ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium's own sandbox cannot start as root, as in a container.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "disable-gpu"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # With no path to a driver, Selenium would download one.
    driver = shutil.which("chromedriver")
    assert driver, "install chromium-driver"
    with Chrome(options, ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """A window of a desktop's size, whose console must show no error."""
    resize(chromium, DESKTOP)
    yield chromium
    assert chromium.get_log("browser") == []


def resize(browser, size):
    metrics = {"width": size[0], "height": size[1], "deviceScaleFactor": 1, "mobile": size == PHONE}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def screenshot(browser, name):
    SCREENSHOTS.mkdir(exist_ok=True)
    browser.save_screenshot(SCREENSHOTS / f"{name}.png")


def wait(browser, condition):
    return WebDriverWait(browser, 60, poll_frequency=0.1).until(lambda _: condition())


def search(browser, words):
    """The links that typing in the search box finds, best first."""
    browser.find_element(By.CSS_SELECTOR, "input.sidebar-search").send_keys(words, Keys.ENTER)
    wait(browser, lambda: re.search("Search finished|did not match", browser.page_source))
    return browser.find_elements(By.CSS_SELECTOR, "ul.search > li > a")


def test_links_lead_somewhere_and_nothing_is_loaded_from_another_host():
    assert len(PAGES) > 100
    for path in PAGES:
        assert [each for each in read(path).loads if urlsplit(each).netloc] == [], path
        for address in map(urlsplit, read(path).links | read(path).loads):
            if address.scheme:
                continue
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            assert target.is_file(), (path, address.path)
            assert not address.fragment or address.fragment in read(target).anchors, (path, address)


def test_the_navigation_has_every_page_of_the_manual_and_every_man_page():
    links = read(SITE / "index.html").links
    assert {f"docs/{path.stem}.html" for path in (ROOT / "docs").glob("*.md")} <= links
    assert {f"api/r/{path.stem}.html" for path in (ROOT / "r-package/man").glob("*.Rd")} <= links


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("min_data_in_leaf", "docs/parameters.html#parameter-min_data_in_leaf"),
        ("sub_feature", "docs/parameters.html#parameter-feature_fraction"),
        ("Booster.predict_interval", "#leafwise.Booster.predict_interval"),
        ("install_as_xgboost", "api/python/leafwise.install_as_xgboost.html"),
        ("lgb.calibrate", "api/r/lgb.calibrate.html"),
        ("LGBM_BoosterFree", "api/c.html#index-"),
    ],
)
@pytest.mark.parametrize("from_disk", [False, True])
def test_search(browser, served, from_disk, words, first):
    browser.get(f"{SITE.as_uri() if from_disk else served}/index.html")
    best = search(browser, words)[0]
    screenshot(browser, f"search-{words}{'-from-disk' * from_disk}")
    best.click()
    wait(browser, lambda: "search.html" not in browser.current_url)
    assert first in browser.current_url


def test_pages_fit_a_phone(browser, served):
    resize(browser, PHONE)
    too_wide = []
    for path in SHOWN:
        browser.get(f"{served}/{path.relative_to(SITE)}")
        assert browser.execute_script("return [...document.images].every(i => i.naturalWidth)")
        screenshot(browser, f"phone-{path.parent.name}-{path.stem}")
        if browser.execute_script("return document.documentElement.scrollWidth") > PHONE[0]:
            too_wide.append(path.name)
    assert too_wide == []


def test_a_phones_menu_leads_to_a_page(browser, served):
    resize(browser, PHONE)
    browser.get(f"{served}/index.html")
    browser.find_element(By.CSS_SELECTOR, "label.nav-overlay-icon").click()
    link = browser.find_element(By.CSS_SELECTOR, '.sidebar-tree a[href="docs/quickstart.html"]')
    wait(browser, lambda: link.rect["x"] >= 0)
    screenshot(browser, "phone-menu")
    link.click()
    wait(browser, lambda: browser.title.startswith("Quick start"))


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ("index", "Gradient-boosted trees for Python and R"),
        ("docs/parameters", "num_leaves"),
        ("api/python", "early_stopping"),
        ("api/python/leafwise.Booster", "The training parameters"),
        ("api/r/lgb.train", "Arguments"),
        ("api/c", "Frees a booster"),
    ],
)
def test_a_page_shows_its_text(browser, served, page, words):
    browser.get(f"{served}/{page}.html")
    screenshot(browser, f"desktop-{page.replace('/', '-')}")
    assert words in browser.execute_script("return document.querySelector('article').innerText")
