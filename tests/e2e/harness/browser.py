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

    def open(self, html, theme="light"):
        self._pages += 1
        path = self._directory / f"page-{self._pages}.html"
        path.write_text(html, encoding="utf-8")
        self.set_theme(theme)
        self.driver.get(path.as_uri())
        self.settle()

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

    def drag(self, from_x, to_x, y):
        """On the timeline. It is a click if the two are the same."""
        left, top = self.driver.execute_script("""
            const canvas = document.querySelector(".plot canvas");
            canvas.scrollIntoView({block: "center"});
            return [canvas.getBoundingClientRect().left, canvas.getBoundingClientRect().top];""")
        self.settle()
        for type, x in (("mousePressed", from_x), ("mouseMoved", to_x), ("mouseReleased", to_x)):
            event = {"type": type, "x": left + x, "y": top + y, "button": "left", "clickCount": 1}
            self.driver.execute_cdp_cmd("Input.dispatchMouseEvent", event)
        self.settle()
