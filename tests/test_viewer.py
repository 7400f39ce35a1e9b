import io
import shutil

import numpy as np
import pytest
from helpers import write_skill
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import skillkit as sk

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=90_000)


@pytest.fixture
def tab():
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        tab = browser.new_page(viewport={"width": 900, "height": 560})
        tab.set_default_timeout(90_000)
        yield tab
        browser.close()


def status_of(tab):
    return tab.locator("textarea:disabled")


def test_dreams_are_drawn_and_reasons_stay_text(tab, tmp_path):
    folder = write_skill(tmp_path, ('"crouches"', '"<b>low</b>"'), ("< 0.55", "< 2"))
    page = sk.view_dreams(folder, 1, port=0, settings={"draws": 2})
    try:
        assert page.server.get_host() == "127.0.0.1"
        tab.goto(page.url)
        expect(status_of(tab)).to_contain_text("rejected: <b>low</b>")
        tab.get_by_role("checkbox").uncheck()
        for _ in range(30):  # until the yellow marker is on the canvas
            red, green, blue = np.array(Image.open(io.BytesIO(tab.screenshot())), int)[..., :3].T
            if yellow := ((red - blue > 40) & (green - blue > 30)).sum():
                break
        assert yellow > 0
    finally:
        page.close()


def test_a_goal_changed_in_the_page_is_played(tab):
    page = sk.view_play("kick", goal=(0.6, -0.1, 0.5), sim="mujoco", port=0)
    try:
        tab.goto(page.url)
        expect(status_of(tab)).to_contain_text("target=[0.6, -0.1, 0.5]")
        tab.get_by_role("checkbox").uncheck()
        field = tab.locator("input[value='0.6'], input[value='0.60']").last
        field.fill("0.7")
        tab.get_by_role("button", name="Play this goal").click()
        page.serve_request(timeout=90)
        expect(status_of(tab)).to_contain_text("target=[0.7, -0.1, 0.5]")
    finally:
        page.close()
