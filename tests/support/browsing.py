"""What the tests in a browser share."""

from playwright.sync_api import expect

START = "# Memory\n\n- The database listens on port 5432.\n"
expect.set_options(timeout=15_000)


def sign_in(page, token):
    page.get_by_label("The owner's token").fill(token)
    page.get_by_role("button", name="Sign in").click()


def press(page, name, told=None):
    """Press a button, and wait for the page that says `told`."""
    page.get_by_role("button", name=name, exact=True).first.click()
    if told:
        expect(page.locator("main > .message").first).to_contain_text(told)
        page.wait_for_load_state()


def follow(page, name, **options):
    with page.expect_navigation():
        page.get_by_role("link", name=name, **options).first.click()


def key(page, name):
    """Press a key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(name)


def click_twice(page, button, pause):
    """In one place, whatever has come to be there."""
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    for wait in (pause, 400):
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(wait)
    page.wait_for_load_state()
