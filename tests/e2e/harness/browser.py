"""Headless Chromium, showing a page from a file."""
import os
import shutil
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from .process import wait_until

_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
          "--disable-background-networking", "--disable-component-update", "--window-size=1280,1000"]


def why_unavailable():
    absent = [name for name in ("chromium", "chromedriver") if not shutil.which(name)]
    return f"{absent[0]} is not on the PATH" if absent else None


class Browser:
    def __init__(self, directory: Path):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in _FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self._directory = directory
        self._pages = 0

    def open(self, html, theme="light", fragment="", width=1280):
        self._pages += 1
        path = self._directory / f"page-{self._pages}.html"
        path.write_text(html, encoding="utf-8")
        self.set_theme(theme)
        self.set_width(width)
        self.driver.get(path.as_uri() + fragment)
        self.settle()

    def fragment(self):
        return self.driver.execute_script("return location.hash")

    def reload(self):
        self.driver.refresh()
        self.settle()

    def go(self, steps):
        """Back, or forward, through the page's own history."""
        self.driver.execute_async_script("""
            addEventListener("popstate", () => arguments[1](), {once: true});
            history.go(arguments[0]);""", steps)
        self.settle()

    def set_width(self, width):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def set_theme(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def settle(self):
        """Canvases are drawn in the frame after they are laid out."""
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def errors(self):
        """Exceptions, and whatever the page's policy refused, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["level"] == "SEVERE"]

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        """As rendered, with each run of white space as one space."""
        script = "return [...document.querySelectorAll(arguments[0])].map(element => element.innerText)"
        return [" ".join(text.split()) for text in self.driver.execute_script(script, selector)]

    def text(self, selector="main"):
        return " ".join(self.texts(selector))

    def expand_all(self):
        self.driver.execute_script("document.querySelectorAll('details').forEach(row => row.open = true)")
        wait_until(lambda: not self.texts("details:not(:has(.body))"), "every row has opened")

    def click(self, selector):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", self.find(selector))
        self.find(selector).click()
        self.settle()

    def is_in_sight(self, selector):
        return self.driver.execute_script("""
            const {top, bottom} = arguments[0].getBoundingClientRect();
            return top > -1 && bottom < innerHeight + 1;""", self.find(selector))

    def misplaced_texts(self):
        """Those that are cut off, stick out of their card or the window, or lie over another."""
        return self.driver.execute_script("""
            const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
            const range = document.createRange(), lines = [], misplaced = new Set();
            for (let node; (node = walker.nextNode());) {
                const parent = node.parentElement;
                if (!node.data.trim() || !parent.checkVisibility({visibilityProperty: true})) continue;
                range.selectNode(node);
                for (const line of range.getClientRects()) {
                    lines.push({line, text: node.data});
                    for (let around = parent; around; around = around.parentElement) {
                        const {left, right} = around.getBoundingClientRect();
                        const bounds = around.matches("html, .card, .headline") ||
                            getComputedStyle(around).overflowX !== "visible";
                        if (bounds && (line.left < left - 1 || line.right > right + 1))
                            misplaced.add(node.data);
                    }
                }
            }
            const shared = ({line: a}, {line: b}, from, to) =>
                Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
            lines.forEach((a, i) => lines.slice(0, i).forEach(b => {
                if (shared(a, b, "left", "right") > 2 && shared(a, b, "top", "bottom") > 6)
                    misplaced.add(`${a.text} over ${b.text}`);
            }));
            return [...misplaced];""")

    def columns_coloured(self, variable):
        """The x of each column of the timeline that has a pixel in a CSS variable's colour."""
        return self.driver.execute_script("""
            const canvas = document.querySelector(".plot canvas"), columns = new Set();
            const pen = document.createElement("canvas").getContext("2d");
            pen.fillStyle = getComputedStyle(canvas).getPropertyValue(arguments[0]);
            pen.fillRect(0, 0, 1, 1);
            const pixelsOf = (from, ...size) => new Uint32Array(from.getImageData(0, 0, ...size).data.buffer);
            const [wanted] = pixelsOf(pen, 1, 1);
            pixelsOf(canvas.getContext("2d"), canvas.width, canvas.height)
                .forEach((pixel, i) => pixel === wanted && columns.add(i % canvas.width));
            return [...columns].sort((a, b) => a - b);""", variable)

    def _timeline_corner(self, block="center"):
        corner = self.driver.execute_script("""
            const canvas = document.querySelector(".plot canvas");
            canvas.scrollIntoView({block: arguments[0]});
            return [canvas.getBoundingClientRect().left, canvas.getBoundingClientRect().top];""", block)
        self.settle()
        return corner

    def touch(self, *steps):
        """On the timeline. Each step has the x of every finger."""
        left, top = self._timeline_corner()
        moves = [("touchMove", xs) for xs in steps[1:]]
        for type, xs in [("touchStart", steps[0]), *moves, ("touchEnd", [])]:
            points = [{"id": i, "x": left + x, "y": top + 150} for i, x in enumerate(xs)]
            self.driver.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": type, "touchPoints": points})
            self.settle()

    def pinch_touchpad(self, x, scale):
        left, top = self._timeline_corner()
        gesture = {"x": left + x, "y": top + 80, "scaleFactor": scale, "gestureSourceType": "mouse"}
        self.driver.execute_cdp_cmd("Input.synthesizePinchGesture", gesture)
        self.settle()

    def drag(self, from_x, to_x, y, block="center"):
        """On the timeline, scrolled to that part of the window. It is a click if the two are the same."""
        left, top = self._timeline_corner(block)
        for type, x in (("mousePressed", from_x), ("mouseMoved", to_x), ("mouseReleased", to_x)):
            event = {"type": type, "x": left + x, "y": top + y, "button": "left", "clickCount": 1}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        self.settle()
