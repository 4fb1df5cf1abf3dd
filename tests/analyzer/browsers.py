"""Headless Chromium and Firefox, with a laptop's window, behind one interface."""

import json
import os
import shutil
import socket
import subprocess
import time
from urllib.parse import parse_qsl, urlencode

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from support.harness import DEPS

# What a screen of 1366 x 768 leaves for the page.
WIDTH, HEIGHT = 1366, 650
PATIENCE_S = 120

FIND = """
const find = (selector, text) => {
  const found = [...document.querySelectorAll(selector)].find(
    (one) => text === null || one.textContent.startsWith(text));
  if (!found) throw new Error(`there is no ${selector} with ${text}`);
  return found;
};
"""


def assert_accessible(browser):
    """axe-core finds nothing serious."""
    if not browser.script("return 'axe' in window"):
        browser.script((DEPS / "axe-core/axe.min.js").read_text())
    violations = browser.script("""return axe.run({resultTypes: ["violations"]}).then(
        ({violations}) => violations.filter(({impact}) => /serious|critical/.test(impact)).map(
            ({id, nodes}) => [id, nodes[0].html, nodes[0].failureSummary]))""")
    assert not violations, violations


class Browser:
    """A subclass has navigate(), script(), act(), assert_quiet() and close()."""

    visits = 0  # so that each is a new document

    def open(self, page, **address):
        self.visits += 1
        self.navigate(f"{page.resolve().as_uri()}?{self.visits}#{urlencode(address)}")
        self.assert_quiet()
        assert self.count("main[data-ready]")
        return self

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def address(self):
        """Steps in a row reach it by a timer of the same length, which comes first."""
        return dict(parse_qsl(self.script("""return new Promise((done) =>
            setTimeout(() => done(location.hash.slice(1)), 100))""")))

    def back(self):
        self.address()
        self.script("""return new Promise((done) => {
            addEventListener("popstate", () => done(), {once: true});
            history.back();
        })""")

    def of(self, selector, expression):
        """The expression's value for each element `e`."""
        return self.script(
            f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})",
            selector)

    def texts(self, selector):
        return self.of(selector, "e.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def count(self, selector):
        return len(self.of(selector, "0"))

    def value(self, selector):
        """The exact number behind what is shown."""
        return float(self.of(selector + " data", "e.value")[0])

    def column(self, table, name):
        return self.texts(f'[data-table="{table}"] [data-name="{name}"]')

    def box(self, selector, text=None):
        return self.script(FIND + "return find(...arguments).getBoundingClientRect().toJSON()",
                           selector, text)

    def is_in_view(self, selector, text=None):
        return self.script(FIND + """
            const element = find(...arguments);
            const {x, y, width, height} = element.getClientRects()[0];
            return element.contains(document.elementFromPoint(
                x + Math.min(width / 2, 50), y + Math.min(height / 2, 50)));""", selector, text)

    def focused(self):
        return self.script("return document.activeElement.dataset.focus")

    def point(self, x, y, *more):
        self.act({"type": "pointer", "id": "mouse", "parameters": {"pointerType": "mouse"},
                  "actions": [{"type": "pointerMove", "x": round(x), "y": round(y), "duration": 0},
                              *more]})

    def click_at(self, x, y):
        self.point(x, y, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def click(self, selector, text=None):
        """On the first whose text begins so."""
        box = self.script(FIND + """
            const element = find(...arguments);
            element.scrollIntoView({block: "nearest"});
            return element.getClientRects()[0].toJSON();""", selector, text)
        self.click_at(box["x"] + min(box["width"] / 2, 50), box["y"] + box["height"] / 2)

    def press(self, keys):
        self.act({"type": "key", "id": "keyboard", "actions": [
            {"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]})

    def choose(self, label, text):
        self.script(FIND + """
            const option = find(...arguments);
            option.selected = true;
            option.parentElement.dispatchEvent(new Event("change"));""",
                    f'select[aria-label="{label}"] option', text)


class Chromium(Browser):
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
        self.driver.set_script_timeout(PATIENCE_S)
        self.navigate, self.script = self.driver.get, self.driver.execute_script
        self.close = self.driver.quit
        self.resize(WIDTH, HEIGHT)

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})

    def set_scheme(self, scheme):
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def act(self, source):
        self.driver.execute("actions", {"actions": [source]})

    def assert_quiet(self):
        """Script errors and refused requests both end up in the console."""
        messages = self.driver.get_log("browser")
        assert not messages, messages


class Firefox(Browser):
    """Debian has no geckodriver, so this speaks Firefox's own Marionette protocol."""

    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
                   "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False,
                   "dom.ipc.processPrelaunch.enabled": False, "fission.autostart": False,
                   "dom.max_script_run_time": 0}

    def __init__(self, profile):
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile],
            env={**os.environ, "HOME": str(profile)}, stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL)
        try:
            port = profile / "MarionetteActivePort"
            self.wait_for(lambda: port.exists() and port.read_text())
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                self.stream = connection.makefile("rwb")
            self.receive()
            self.call("WebDriver:NewSession", timeouts={"script": 1000 * PATIENCE_S})
            self.call("WebDriver:SetWindowRect", width=WIDTH, height=HEIGHT + 100)
        except BaseException:
            self.close()
            raise

    def receive(self):
        length = b""
        while not length.endswith(b":"):
            length += self.stream.read(1) or b":"
        return json.loads(self.stream.read(int(length[:-1])))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result.get("value")

    def navigate(self, url):
        self.call("WebDriver:Navigate", url=url)
        self.script("""addEventListener("error", ({message}) =>
            document.documentElement.dataset.error = message)""")

    def script(self, text, *arguments):
        return self.call("WebDriver:ExecuteScript", script=text, args=arguments)

    def act(self, source):
        self.call("WebDriver:PerformActions", actions=[source])

    def assert_quiet(self):
        assert self.script("return document.documentElement.dataset.error") is None

    def close(self):
        self.process.terminate()
        self.process.wait()
