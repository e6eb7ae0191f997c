"""What a user does on the page, and looks at."""

from playwright.sync_api import expect

TWINKLE = "C4 C4 G4 G4 A4 A4 G4:2 F4 F4 E4 E4 D4 D4 C4:2 G4 G4 F4 F4 E4 E4 D4:2"
FOUND = "#results[data-state=found] .match:first-child"


def best_match(page):
    return page.locator(FOUND)


def expect_problem(page, title):
    expect(page.get_by_role("alert").get_by_role("heading")).to_have_text(title)
    expect(page.locator("#stage")).to_have_attribute("data-state", "idle")


def press_hum(page):
    page.get_by_role("button", name="Hum", exact=True).click()


def type_notes(page, text):
    page.get_by_label("Or type the tune").fill(text)
    page.keyboard.press("Enter")


def drop(page, path):
    page.evaluate(
        f"""(() => {{
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array({list(path.read_bytes())})], "tune.MID"));
            document.body.dispatchEvent(new DragEvent("drop", {{ dataTransfer, bubbles: true, cancelable: true }}));
        }})()"""
    )


def hold_searches(page):
    """To the page, the server seems frozen until `release_searches`."""
    page.evaluate("void (seen.searches = Promise.withResolvers())")


def release_searches(page):
    page.evaluate("seen.searches.resolve()")
