"""report.html in headless Chromium."""

import shutil

import pytest
from support import KERNELS, gemv_data

import cgra_map

sync_api = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")


@pytest.fixture
def page():
    with sync_api.sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page(offline=True)
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


def test_picking_a_node_and_stepping_through_the_run(page, tmp_path):
    a, x, y = gemv_data()
    mapping = cgra_map.map_kernel(KERNELS / "gemv.ll", unroll=1, inputs={"arg0": a, "arg1": x, "arg2": y})
    mapping.save(tmp_path)
    product = next(
        each for each in mapping._launch.programs[0].instructions if (each.opcode, each.type) == ("mul", "i32")
    )
    page.goto((tmp_path / "report.html").as_uri())
    page.click(f"#graph #n{product.id}")
    assert "sum += a[i * 24 + j] * x[j];" in page.inner_text("#source .picked")
    assert page.get_attribute("#array .tile.picked", "data-tile") == "({},{})".format(*product.tile)
    assert page.inner_text("#schedule .picked") == f"mul @{product.time}"
    for iteration in (0, 5):
        page.fill("#slider", str(product.time + 3 * iteration))
        assert page.text_content("#array .tile.picked .value") == str(a[iteration] * x[iteration])
    page.click("#graph .node:has-text('write y[]')")
    assert "predicate false" in page.inner_text("#details")


def test_a_large_mapping_zooms_to_the_picked_node(page, tmp_path):
    mapping = cgra_map.map_kernel(KERNELS / "fft.ll", "8x8", unroll=16)
    mapping.save(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("#schedule td[data-node]").count() == mapping.operations > 400
    page.click("#schedule td[data-node='0']")
    assert page.locator("#graph .picked").bounding_box()["width"] > 80
    assert page.locator("#array line.picked").count() + ("$" in page.inner_text("#details")) > 0
