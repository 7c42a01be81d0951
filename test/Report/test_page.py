"""The page in headless Chromium. Screenshots stay in pytest's folder."""

# REQUIRES: pytest, chromium
# RUN: %{pytest} %s --basetemp=%t

import csv
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from smem_dev import shapes

ROOT = Path(__file__).parents[2]
SHUFFLE = ROOT / "examples/tutorial/shuffle.mlir"
MARKUP = [
    "</script><script>window.ran = 1</script>",
    "<img src=x onerror='window.ran = 1'>",
    "<!--<script>",
    "\"'&amp;\\ %DATA% @page.js@ ${x} $& \u2028 \U0001f600",
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium-headless-shell")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture
def page(browser, file):
    """No test may see an error, or a request for anything but the page."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    faults = []
    page.on("pageerror", faults.append)
    page.on("console", lambda m: m.type != "error" or faults.append(m.text))
    page.on("request", lambda r: r.url == file.as_uri() or faults.append(r.url))
    yield page
    page.screenshot(path=file.with_suffix(".png"))
    page.close()
    assert not faults


@pytest.fixture
def draw(tool, page, file):
    def run(source, *passes, options=""):
        flag = f"--smem-report=output={file} {options}"
        if isinstance(source, Path):
            tool("smem-opt", source, *passes, flag, "-o", "/dev/null")
        else:
            tool("smem-opt", *passes, flag, "-o", "/dev/null", stdin=source)
        page.goto(file.as_uri())

    return run


@pytest.fixture
def draw_rows(tool, page, file):
    def run(rows, header=("id", "lower", "upper", "size")):
        with file.with_suffix(".csv").open("w", newline="") as out:
            csv.writer(out).writerows([header, *rows])
        tool("smem-solve", file.with_suffix(".csv"), f"--report={file}", "--effort=0")
        page.goto(file.as_uri())

    return run


def locate(page, step, offset):
    """The point of the chart for a step and an offset."""
    x, y = page.evaluate("([x, y]) => [chart.getX(x), chart.getY(y)]", [step, offset])
    return {"x": x, "y": y}


def locate_buffer(page, index):
    buffer = page.evaluate("index => state.arena.buffers[index]", index)
    middle = buffer["offset"] + buffer["size"] * 0.8
    return locate(page, buffer["lifetime"][0]["lower"] + 0.25, middle)


def get_colour(page, point):
    script = "({x, y}) => [...chart.pen.getImageData(x, y, 1, 1).data]"
    return tuple(page.evaluate(script, point))


def get_broken_words(page):
    """The words in the table that take more than one line."""
    return page.evaluate(r"""() => [...document.querySelectorAll("td")].flatMap(cell =>
      [...cell.textContent.matchAll(/\S+/g)].filter(({0: word, index}) => {
        const range = new Range();
        range.setStart(cell.firstChild, index);
        range.setEnd(cell.firstChild, index + word.length);
        return range.getClientRects().length > 1;
      }).map(([word]) => word))""")


def get_overflow(page, selector):
    return page.eval_on_selector(selector, "box => box.scrollWidth - box.clientWidth")


def test_pointing_shows_ops_and_source_lines(draw, page):
    draw(SHUFFLE)
    details = page.locator("#details")
    for index, name in enumerate(["%weights", "%first", "%second"]):
        page.hover("#chart", position=locate_buffer(page, index))
        expect(details.locator("h2")).to_have_text(name)
    expect(details).to_contain_text("%c = memref.load %second[%next] : !tile")
    expect(details).to_contain_text("memref.store writes")
    page.hover("#title")
    expect(details).to_contain_text("Point at a buffer")


def test_a_selection_stays(draw, page):
    draw(SHUFFLE)
    page.click("#chart", position=locate_buffer(page, 1))
    page.hover("#title")
    expect(page.locator("#details h2")).to_have_text("%first")
    expect(page.locator("#rows .selected")).to_contain_text("%first")
    page.locator("#rows tr").first.press("Enter")
    expect(page.locator("#details h2")).to_have_text("%weights")


def test_barriers_and_the_limit_are_drawn(draw, page):
    draw(SHUFFLE, options="capacity=1000")
    expect(page.locator("#summary .bad")).to_contain_text("does not fit, by 280")
    (step,) = page.evaluate(
        "state.arena.barriers.filter(b => b.added).map(b => b.step)"
    )
    assert get_colour(page, locate(page, step, 700)) == (0xC2, 0x54, 0, 255)
    on_limit = locate(page, 0, 1000)
    on_limit["x"] += 3
    assert get_colour(page, on_limit) == (0xC8, 0x1E, 0x1E, 255)


def test_a_hole_is_paler_than_its_buffer(draw_rows, page):
    draw_rows([("a", 0, 9, 64, "3-6")], ("id", "lower", "upper", "size", "gaps"))
    live, hole = (get_colour(page, locate(page, time, 20)) for time in (1, 4))
    assert 0 < hole[3] < live[3] == 255


def test_dragging_zooms(draw, page):
    draw(SHUFFLE)
    whole = page.evaluate("chart.view")
    chart = page.locator("#chart")
    chart.drag_to(
        chart,
        source_position=locate(page, 2, 100),
        target_position=locate(page, 6, 900),
    )
    view = page.evaluate("chart.view")
    assert view == pytest.approx({"x0": 2, "x1": 6, "y0": 100, "y1": 900}, rel=0.05)
    page.click("#whole")
    assert page.evaluate("chart.view") == whole


def test_a_frame_opens_its_callee(draw, page):
    draw(ROOT / "test/Cases/call-chain.mlir")
    page.click("#rows tr:has-text('frame')")
    page.click("#details button")
    expect(page.locator("#title")).to_have_text("callee middle")
    page.select_option("#arenas", index=0)
    expect(page.locator("#title")).to_have_text("kernel kernel")


def test_a_triton_kernel(draw, page):
    draw(ROOT / "examples/triton-matmul.mlir", "--smem-triton-replan")
    page.locator("#rows tr").first.click()
    expect(page.locator("#details")).to_contain_text("ttg.local_")


def test_no_kernels(draw, page):
    draw("")
    expect(page.locator("#title")).to_have_text("no kernels")


def test_ten_thousand_buffers(draw, page):
    draw(shapes.generate("window", 10_000))
    expect(page.locator("#rows tr")).to_have_count(200)
    page.click("#more")
    expect(page.locator("#rows tr")).to_have_count(400)
    label = page.evaluate("state.arena.buffers[9876].label")
    page.fill("#filter", label)
    page.locator("#rows tr").first.click()
    # The chart has zoomed in far enough for the pointer to find the buffer.
    page.click("#chart", position={"x": 2, "y": 2})
    expect(page.locator("#details")).to_contain_text("Point at a buffer")
    page.hover("#chart", position=locate_buffer(page, 9876))
    expect(page.locator("#details h2")).to_have_text(label)


@pytest.mark.parametrize("width", [400, 800, 1280])
def test_the_table_keeps_words_whole(draw, page, width):
    page.set_viewport_size({"width": width, "height": 900})
    draw(SHUFFLE)
    expect(page.locator("#rows")).to_contain_text("allocation")
    assert get_broken_words(page) == []
    assert get_overflow(page, "html") == 0


@pytest.mark.parametrize("width", [400, 800, 1280])
def test_long_names_do_not_widen_the_page(draw, page, width):
    name = "x" * 300
    place = f'"/{name}/{name}":1:1'
    page.set_viewport_size({"width": width, "height": 900})
    draw(f"""func.func @{name}(%i: index) {{
      %a = memref.alloc() : memref<4xf32, 3> loc("{name}"({place}))
      %x = memref.load %a[%i] : memref<4xf32, 3> loc({place})
      return }}""")
    page.locator("#rows tr").press("Enter")
    expect(page.locator("#details h2")).to_have_text(name)
    assert all(name in word for word in get_broken_words(page))
    assert get_overflow(page, "html") == 0
    assert width < 1280 or get_overflow(page, "table") == 0


def test_large_numbers_keep_their_digits(draw_rows, page):
    start = 2**60 + 1
    draw_rows([("a", start, start + 2, 8), ("b", start + 1, start + 3, 8)])
    page.locator("#rows tr").first.click()
    expect(page.locator("#details")).to_contain_text(f"[{start}, {start + 2})")


@pytest.mark.parametrize("name", MARKUP)
def test_the_ids_of_rows_stay_text(draw_rows, page, name):
    draw_rows([(name, 0, 1, 8)])
    page.click("#rows tr")
    assert page.text_content("#details h2") == name
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]


@pytest.mark.parametrize("name", MARKUP)
def test_names_paths_and_source_lines_stay_text(draw, page, tmp_path, name):
    def quote(text):
        return '"' + "".join(f"\\{byte:02X}" for byte in str(text).encode()) + '"'

    path = tmp_path / name.replace("/", "")
    path.write_text(name)
    draw(f"""func.func @{quote(name)}(%i: index) {{
      %a = memref.alloc() : memref<4xf32, 3> loc({quote(name)}({quote(path)}:1:1))
      %x = memref.load %a[%i] : memref<4xf32, 3>
      return }}""")
    page.click("#rows tr")
    assert page.text_content("#title") == f"kernel {name}"
    assert (
        page.text_content("#details h2") == page.text_content("#details code") == name
    )
    assert str(path) in page.text_content("#details")
    assert page.evaluate("[window.ran, document.images.length]") == [None, 0]
