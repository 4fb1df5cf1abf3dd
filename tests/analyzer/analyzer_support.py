"""A headless browser, and the recordings that the analyzer's tests and benchmark share."""

import json
import os
import re
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from support.harness import CLI, cli, program, run

SCENE = program("analyzer/scene")


def simulated(platform, *options):
    return [CLI, "sim", "--platform", platform, *options, "--"]


def invent(path, frames=100, calls=20, samples=0, frame_us=10000, swap_us=100, gpu_us=9000):
    """tests/analyzer/invent.c says what is in it."""
    run(*(simulated("sklgt2") if samples else []), program("analyzer/invent"), path, frames, calls,
        samples, frame_us, swap_us, gpu_us)
    return path


def rows(recording, by, *options):
    return json.loads(cli("report", recording, "--by", by, "--format", "json",
                          *options).stdout)["rows"]


def make_page(recording, *options):
    page = recording.with_suffix(".html")
    cli("report", recording, "--format", "html", "-o", page, *options)
    return page


def page_data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])["runs"][0]


class Browser:
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in ("headless disable-gpu disable-quic no-first-run disable-background-networking "
                     "disable-component-update disable-sync disable-dev-shm-usage "
                     "window-size=1400,1000").split():
            options.add_argument("--" + flag)
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")),
                                       options=options)

    def open(self, page):
        """Returns the milliseconds until the page had been built."""
        self.driver.get(page.resolve().as_uri())
        self.assert_quiet()
        return float(self.find("main").get_attribute("data-ready"))

    def assert_quiet(self):
        """Script errors and refused requests both end up in the console."""
        messages = self.driver.get_log("browser")
        assert not messages, messages

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def value(self, selector):
        """The exact number behind what is shown."""
        return float(self.find(selector + " data").get_attribute("value"))

    def click(self, selector, text):
        self.all(selector)[self.texts(selector).index(text)].click()

    def choose(self, label, text):
        Select(self.find(f'select[aria-label="{label}"]')).select_by_visible_text(text)

    def close(self):
        self.driver.quit()
