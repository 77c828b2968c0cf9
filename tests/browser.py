"""Headless Chromium, with no traffic of its own."""

import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver

FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync disable-dev-shm-usage mute-audio "
    "autoplay-policy=no-user-gesture-required"
)


@contextmanager
def showing(page, profile):
    browser, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser and driver):
        missing = pytest.fail if os.environ.get("FRONTEND_REQUIRE_DATA") else pytest.skip
        missing("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    for flag in [*FLAGS.split(), f"user-data-dir={profile}", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as window:
        window.get(page.as_uri())
        yield window
