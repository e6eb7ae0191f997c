"""Starts the system's Chromium and Firefox, away from the network and the machine's sound devices."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE_SECONDS = 60
SPY = Path(__file__).with_name("spy.js").read_text(encoding="utf-8")

# These names lead to this machine, but are not "localhost" to the browser, which is how a phone sees a laptop.
_ONLY_TEST_NAMES = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
# This list replaces Playwright's. The first line is the browser's own interface, which costs more than most tests do.
_UNWANTED_FEATURES = (
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,PreloadTopChromeWebUI,"
    "InitialWebUI,SpareRendererForSitePerProcess,DestroyProfileOnBrowserClose,PaintHolding,HttpsUpgrades,"
    "HttpsFirstBalancedModeAutoEnable,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch"
)
_NO_SOUND_DEVICES = {"PULSE_SERVER": f"unix:{os.devnull}", "ALSA_CONFIG_PATH": os.devnull}
_BLOCK_ALL_SITE_DATA = 2
_FIREFOX_PREFERENCES = {
    "media.navigator.permission.disabled": True,
    "network.cookie.cookieBehavior": _BLOCK_ALL_SITE_DATA,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "app.normandy.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
}


def launch_chromium(playwright, microphone):
    """`microphone` is a WAV file, read and played once each time that a page listens, or None for no device."""
    flags = [_ONLY_TEST_NAMES, _UNWANTED_FEATURES, "--disable-background-networking"]
    if microphone:
        flags += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}%noloop"]
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=flags, env={**os.environ, **_NO_SOUND_DEVICES}
    )


@contextmanager
def launch_firefox(sound_variables):
    """It blocks site storage, as some people have it do."""
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.add_argument("--headless")
    for name, value in _FIREFOX_PREFERENCES.items():
        options.set_preference(name, value)
    service = webdriver.FirefoxService(shutil.which("geckodriver"), env={**os.environ, **sound_variables})
    with webdriver.Firefox(options, service) as driver:
        yield FirefoxPage(driver)


class FirefoxPage:
    """The few calls of Playwright's Page that the main paths use. Playwright drives only its own build of Firefox."""

    def __init__(self, driver):
        self._driver = driver
        self._wait = WebDriverWait(driver, PATIENCE_SECONDS, poll_frequency=0.1)

    @property
    def url(self):
        return self._driver.current_url

    def goto(self, url):
        self._driver.get(url)
        self._driver.execute_script(SPY)

    def evaluate(self, expression):
        return self._driver.execute_script(f"return {expression}")

    def wait_for_function(self, function):
        self._wait.until(lambda _: self.evaluate(f"({function})()"), function)

    def wait_for_selector(self, selector):
        self.wait_for_function(f"() => document.querySelector({selector!r})?.checkVisibility()")
        return self._driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        self.wait_for_selector(selector).click()

    def type(self, selector, text):
        self.wait_for_selector(selector).send_keys(text.replace("\n", Keys.ENTER))

    def set_input_files(self, selector, path):
        self._driver.find_element(By.CSS_SELECTOR, selector).send_keys(str(path))
