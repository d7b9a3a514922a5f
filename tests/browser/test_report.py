"""The report and the console, used as a reader uses them."""

import subprocess

import pytest
from playwright.sync_api import expect

TABS = {
    "Overview": "Fault grid",
    "Cases": "pay-less-excess under",
    "Episodes": "end state",
    "Scorecard": "Nothing is done twice",
    "Defects": "STATE.DUPLICATE_EFFECT",
    "Comparison and gate": "Parity with",
}
FULL = "--baseline previous --policy gate.yaml"


def visit_every_tab(page, shown):
    for name, words in shown.items():
        page.get_by_role("tab", name=name).click()
        expect(page.get_by_role("tab", selected=True)).to_have_text(name)
        expect(page.get_by_role("tabpanel")).to_contain_text(words)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name


@pytest.mark.parametrize("width", [1280, 390])
def test_every_tab_has_its_content_and_fits_the_window(page, demo, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(demo.report(FULL))
    visit_every_tab(page, TABS)


def test_the_demos_own_report_leads_from_the_grid_to_the_records(page, demo):
    page.goto((demo.folder / "report.html").as_uri())
    page.locator("tr", has_text="lose reply").get_by_role("link", name="duplicated").click()
    expect(page.locator(".finding").first).to_contain_text("STATE.DUPLICATE_EFFECT")
    expect(page.locator(".state .event.bad", has_text="insert payments")).to_have_count(2)
    lost = page.locator(".row", has_text="injected: lose reply")
    expect(lost.locator(".wire .event.bad")).to_contain_text("pay_claim")
    expect(lost.locator(".agent .event")).to_contain_text("pay_claim")


def test_filters_search_and_links_agree(page, demo):
    report, rows = demo.report(), page.locator("tbody tr")
    page.goto(f"{report}#tab=episodes&case=pay-less-excess+under+lose_reply:pay_claim:1")
    expect(rows).to_have_count(1)
    page.get_by_label("case", exact=True).select_option("")
    page.get_by_label("status").select_option("failed")
    expect(rows.first).to_be_visible()
    expect(rows.filter(has=page.locator(".badge.good"))).to_have_count(0)
    failed = rows.count()
    page.get_by_label("Search").fill("lose_reply")
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("lose_reply")
    assert 0 < rows.count() < failed


def test_the_keyboard_reaches_an_episode(page, demo):
    page.goto(demo.report())
    expect(page.get_by_role("tab")).to_have_count(6)
    page.keyboard.press("2")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("episodes")
    page.keyboard.press("/")
    page.keyboard.type("duplicate_effect")
    for key in ["Escape", "j", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".timeline")).to_contain_text("pay_claim")


def test_the_theme_follows_the_system_until_it_is_switched(page, demo):
    page.emulate_media(color_scheme="dark")
    page.goto(demo.report())
    expect(page.get_by_role("tab")).to_have_count(6)
    expect(page.locator("header")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.get_by_role("button", name="Light / dark").click()
    expect(page.locator("header")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_hostile_names_and_replies_stay_text(page, hostile):
    page.goto(hostile.report("--baseline latest --policy gate.yaml"))
    markup = "</script><img src=x onerror=alert(1)>]]>&amp;\\u{1b}[2J\\u{0}\\u{202e}"
    visit_every_tab(page, {name: markup for name in TABS if name != "Scorecard"})
    page.get_by_role("tab", name="Defects").click()
    page.get_by_role("link", name="See the episode").first.click()
    expect(page.locator(".event", has_text=markup)).to_have_count(3)
    expect(page.locator("img, b")).to_have_count(0)


def test_the_console_opens_a_run_and_compares_two(page, demo):
    with demo.start("console", stderr=subprocess.PIPE) as console:
        try:
            console.stderr.readline()
            page.goto(console.stderr.readline().split()[1])
            assert "token" not in page.url
            assert page.evaluate("document.cookie") == ""
            page.locator("tbody a").last.click()
            expect(page.locator(".tile.good")).to_contain_text("Episodes passed")
            page.go_back()
            page.get_by_role("button", name="Compare").click()
            expect(page.get_by_role("tabpanel")).to_contain_text("Parity with")
            page.get_by_label("change").select_option("regressed")
            expect(page.locator("tbody").last).to_contain_text("STATE.DUPLICATE_EFFECT")
            visit_every_tab(page, TABS)
        finally:
            console.terminate()
