"""Looking at a page, and touching it, as a reader does."""

import io

import numpy as np
from matplotlib.image import imread

CANVAS = ".gl-container canvas"


def settle(page):
    for _ in range(3):
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def middle(page):
    """Of the globe's canvas."""
    box = page.locator(CANVAS).first.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def picture(page, side=240):
    """The middle of the globe."""
    settle(page)
    x, y = middle(page) - side / 2
    clip = {"x": x, "y": y, "width": side, "height": side}
    return imread(io.BytesIO(page.screenshot(clip=clip)))[..., :3]


def difference(first, second):
    """The share of pixels that differ."""
    return (abs(first - second).max(axis=2) > 0.05).mean()


def changed(page, before, share=0.2):
    return any(difference(picture(page), before) > share for _ in range(10))


def drag(page, *stops):
    page.mouse.move(*stops[0])
    page.mouse.down()
    for stop in stops[1:]:
        page.mouse.move(*stop, steps=3)
    page.mouse.up()


def swipe(page, *fingers):
    """Each finger goes from one offset from the globe's middle to another."""
    session, centre = page.context.new_cdp_session(page), middle(page)
    for step, share in enumerate(np.linspace(0, 1, 5)):
        places = [centre + np.average(ends, 0, [1 - share, share]) for ends in fingers]
        points = [{"x": x, "y": y, "id": k} for k, (x, y) in enumerate(places)]
        kind = "touchMove" if step else "touchStart"
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
