"""Headless Chromium, driven through the DevTools protocol on a pair of pipes."""

import base64
import json
import os
import shutil
import subprocess
import tempfile

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
           --disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe""".split()
KEY_CODES = {"End": 35, "Home": 36, "ArrowLeft": 37, "ArrowRight": 39}


class Browser:
    """One tab. `complaints` and `requests` are those of the page that was opened last."""

    def __init__(self):
        program = os.environ.get("CHROMIUM") or shutil.which("chromium")
        if not program:
            raise RuntimeError("chromium is not on PATH: install it, or set CHROMIUM to its path")
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = FLAGS + [f"--user-data-dir={self._profile.name}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # It will not start as root otherwise.
        # Chromium reads descriptor 3 and writes descriptor 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self._unread = b""
        self._calls = 0
        self._events = []
        self._session = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 1000)

    def close(self):
        self._process.stdin.close()  # That makes it quit.
        self._process.wait()
        self._process.stdout.close()
        self._profile.cleanup()

    def _read(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            if not more:
                raise RuntimeError("Chromium has quit")
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def _seen(self, *methods):
        return [event["params"] for event in self._events if event["method"] in methods]

    def call(self, method, **params):
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._read()).get("id") != self._calls:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    @property
    def complaints(self):
        self.evaluate("0")  # Its reply comes after every event so far.
        return self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        return [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride",
                  width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.settle()

    def settle(self):
        """Waits for two frames, by when the page has heard of any scrolling or resizing."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def _load(self, method, **params):
        self._events.clear()
        self.call(method, **params)
        while not self._seen("Page.loadEventFired"):
            self._read()
        self.settle()

    def open(self, path, fragment=""):
        self._load("Page.navigate", url="about:blank")  # A change of fragment alone would load nothing.
        self._load("Page.navigate", url=path.resolve(strict=True).as_uri() + fragment)

    def reload(self):
        self._load("Page.reload")

    def change_address(self, script):
        """Runs a script such as history.back(), and waits until the page has seen the new fragment."""
        self.evaluate(f"new Promise((done) => {{ addEventListener('popstate', () => done()); {script} }})")

    def download(self, selector, folder):
        """Clicks an element, and gives the file that this saves."""
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(folder), eventsEnabled=True)
        self._events = [event for event in self._events if "download" not in event["method"]]
        self.click(selector)
        while all(news["state"] == "inProgress" for news in self._seen("Browser.downloadProgress")):
            self._read()
        return folder / self._seen("Browser.downloadWillBegin")[0]["suggestedFilename"]

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map((element) => element.textContent)")

    def box(self, selector):
        """Scrolls an element into view, and gives its place in the window."""
        return self.evaluate(f"""{{
            const element = document.querySelector({json.dumps(selector)});
            element.scrollIntoView({{block: "nearest"}});
            element.getBoundingClientRect().toJSON();
        }}""")

    def click(self, selector, across=0.5):
        box = self.box(selector)
        self.click_at(box["x"] + box["width"] * across, box["y"] + box["height"] / 2)

    def click_at(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, x=x, y=y)

    def press(self, key, repeats=0):
        """`repeats` is how often the key repeats while it is held."""
        for kind, repeat in [("rawKeyDown", False), *[("rawKeyDown", True)] * repeats, ("keyUp", False)]:
            self.call("Input.dispatchKeyEvent", type=kind, key=key, code=key, autoRepeat=repeat,
                      windowsVirtualKeyCode=KEY_CODES[key])

    def screenshot(self, path, selector="body"):
        box = self.box(selector)
        clip = {"x": box["x"], "y": box["y"] + self.evaluate("scrollY"),
                "width": box["width"], "height": box["height"], "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(shot["data"]))
