"""Reading and working the demo's page."""

import re
import time


def settle(page):
    """Waits until the page takes input."""
    page.wait_for_selector("main[aria-busy=false]")


def shown(page):
    settle(page)
    return page.locator(".choice:visible span").all_inner_texts()


def number(page):
    settle(page)
    return int(re.search(r"\d+", page.inner_text("#count"))[0])


def press(page, key):
    settle(page)
    page.keyboard.press(key)


def tap(page, name):
    settle(page)
    page.get_by_role("button", name=name).tap()


def touch(page, selector, began):
    """A tap that the finger began at a given time, however late a busy machine delivers it."""
    box, device = page.locator(selector).first.bounding_box(), page.context.new_cdp_session(page)
    point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    time.sleep(max(0, began - time.time()))
    for kind, points, at in ("touchStart", [point], began), ("touchEnd", [], began + 0.02):
        event = {"type": kind, "touchPoints": points, "timestamp": at}
        device.send("Input.dispatchTouchEvent", event)


def hurry(page, reply, leave=0):
    """Answers the rest behind the page's back. `reply` is JavaScript, from two ids to an answer."""
    settle(page)
    page.evaluate(f"""async () => {{
        const {{ backend, call }} = await import("./service.js");
        const link = {{ ...await backend("poll"), token: localStorage["askless-token"] }};
        let session = await call(link, "NextQuery");
        while (session.query) {{
            const ids = session.query.alternatives.map((one) => one.id).sort();
            const answer = {{ queryId: session.query.id, ...({reply})(...ids) }};
            session = await call(link, "Answer", answer);
        }}
        for (let left = {leave}; left; left--)
            session = await call(link, "Undo", {{ queryId: session.undoQueryId }});
    }}""")
    page.reload()
    settle(page)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
