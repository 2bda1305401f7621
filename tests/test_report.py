"""report.html, as its reader uses it."""

import re
from functools import cache

import numpy as np
import pytest
from browser import PROGRAMS, WINDOW, box_of, drag, is_inside, launched, rows, set_number, sync_api, text_sizes
from support import KERNELS, arch_file, gemv_data, needs_compiler

import cgra_map

expect = sync_api.expect
A, X, Y = gemv_data()
GEMV = {"path": KERNELS / "gemv.ll", "inputs": {"arg0": A, "arg1": X, "arg2": Y}}
PRODUCT = "#graph .box:has(text:text-is('a[i*24 + j] * x[j]'))"
WORDS = np.arange(4_000_000_000, 4_000_000_012, dtype=np.uint32)
FILES = {
    "mix.h": "static inline unsigned mix(unsigned word) {\n  return word ^ 5;\n}\n",
    "three.c": """#include "mix.h"
void three(const unsigned *words, unsigned *mixed, int *squares, int *cubes, const int *numbers) {
  for (int i = 0; i < 12; i++)
    mixed[i] = mix(words[i]);
  for (int i = 0; i < 12000; i++)
    squares[i] = numbers[i] * numbers[i];
  for (int i = 0; i < 9; i++)
    cubes[i] = squares[2 * i] * numbers[i] - 7; // </script><b id="injected">
}
""",
    "triangle.dot": "digraph g { node [opcode=add]; a -> b; a -> c; b -> c; }",
    "bare.dot": "digraph g { a [opcode=load, role=\"<b id='injected'>\"]; b [opcode=add]; a -> b; }",
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Maps each case when it is first wanted. Gives the mapping and the page's address."""
    folder = tmp_path_factory.mktemp("reports")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    numbers = np.full(12000, -3, np.int32)
    three = {f"arg{at}": each for at, each in enumerate([WORDS, WORDS, numbers, numbers, numbers])}
    slow = {"latency": {"mul": 3}, "unpipelined": ["mul"], "memory": {"banks": 4}}
    cases = {
        "plain": GEMV | {"unroll": 1},
        "default": GEMV,
        "three": {
            "path": folder / "three.c",
            "inputs": three,
            "arch": arch_file(tmp_path_factory.mktemp("a"), rows=2, columns=2, control_words=6),
        },
        "slow": {"path": KERNELS / "spmv.ll", "unroll": 2, "arch": arch_file(folder, **slow)},
        "proved": {
            "path": folder / "triangle.dot",
            "arch": arch_file(tmp_path_factory.mktemp("b"), rows=1, columns=3, registers=0, crossbar=False),
        },
        "bare": {"path": folder / "bare.dot"},
        "large": {"path": KERNELS / "fft.ll", "arch": "16x16.yaml", "unroll": 4},
        **{name: {"path": KERNELS / "dot.ll", "unroll": 1, "arch": f"{name}.yaml"} for name in ("adres", "hycube")},
    }

    @cache
    def save(name):
        return cgra_map.map_kernel(**cases[name], output=folder / name), (folder / name / "report.html").as_uri()

    return save


@pytest.fixture(scope="module", params=PROGRAMS)
def page(request):
    with sync_api.sync_playwright() as playwright:
        browser = launched(playwright, request.param)
        yield browser.new_page(viewport=WINDOW)
        browser.close()


@pytest.fixture
def visit(page, saved):
    """Opens a case's page, and gives its mapping. The page must raise no error, and fetch nothing."""
    problems = []

    def note_request(request):
        if not request.url.startswith(("file:", "data:")):
            problems.append(request.url)

    def open_page(name):
        mapping, address = saved(name)
        page.goto("about:blank")
        page.goto(address)
        return mapping

    def note_error(error):
        problems.append(error)

    page.on("pageerror", note_error)
    page.on("request", note_request)
    yield open_page
    page.remove_listener("pageerror", note_error)
    page.remove_listener("request", note_request)
    assert problems == []


def operations(mapping, opcode, type_="i32"):
    return [
        each for each in mapping._launch.programs[0].operations.values() if (each.opcode, each.type) == (opcode, type_)
    ]


def tile(position):
    return "[data-tile='({},{})']".format(*position)


def test_it_opens_folded_and_legible_with_the_cycles_first(page, visit):
    mapping = visit("default")
    assert mapping.operations > 200 and page.locator("#graph .box").count() == 7
    assert min(text_sizes(page, "#graph")) >= 10 and min(text_sizes(page, "#array")) >= 10
    assert is_inside(page, "#graph svg > g", "#graph") and is_inside(page, "footer")
    assert list(rows(page, "#opening"))[:3] == ["cycles", "speed", "useful"]
    assert rows(page, "#result")["mapper"] == mapping.report["mapper"]
    assert set(page.locator("#energy span").all_inner_texts()) == set(mapping.report["energy_by_part"])


def test_the_graph_is_dragged_and_zoomed_by_the_wheel(page, visit):
    visit("plain")
    left, top, right, _ = box_of(page, PRODUCT)
    drag(page, (40, 120), (30, 20))
    assert box_of(page, PRODUCT)[:2] == pytest.approx((left + 30, top + 20), abs=1)
    page.mouse.wheel(0, -300)
    page.wait_for_function("width => document.querySelector('[data-group=\"0\"]').getScreenCTM().a > width", arg=1.3)
    now = box_of(page, PRODUCT)
    assert now[2] - now[0] > 1.1 * (right - left)


def test_a_search_picks_all_that_match_and_enter_goes_through_them(page, visit):
    products = operations(visit("default"), "mul")
    page.fill("#search", "*x[j]")
    assert page.locator("#graph .box.picked").count() == 2
    page.fill("#search", f"N{products[3].id}")
    assert page.inner_text("#matches") == "1 found" and f"n{products[3].id}" in rows(page, "#details")
    page.fill("#search", "store")
    page.press("#search", "Enter")
    assert page.inner_text("#matches").startswith("1 of") and "write y[i]" in rows(page, "#details").values()


def test_a_pick_marks_its_edges_and_stays_in_view_when_zoomed(page, visit):
    (product,) = operations(visit("plain"), "mul")
    page.click(PRODUCT)
    assert page.locator("#graph .edge.picked").count() == 3 and page.locator("#graph .box.related").count() == 3
    assert page.get_attribute("#array .tile.picked", "data-tile") == "({},{})".format(*product.tile)
    assert "sum += a[i * 24 + j] * x[j];" in page.inner_text("#source .picked")
    page.click("#graph .box:has-text('write y[i]')")
    for _ in range(2):
        page.click("#graph [aria-label='Zoom in']")
    assert is_inside(page, "#graph .box.picked > rect", "#graph")
    page.click("#graph-pane .widen")
    assert box_of(page, "#graph")[2] > 900 and is_inside(page, "#details dd:last-child")


def test_a_box_unfolds_into_its_copies_and_folds_again(page, visit):
    products = operations(visit("default"), "mul")
    page.click(f"{PRODUCT} .toggle")
    assert page.locator("#graph .chip").count() == len(products) > 50
    assert box_of(page, "#graph .tray")[3] < box_of(page, "#graph .box:has-text('sum +=')")[1]
    page.click("#graph .chip:has(text:text-is('copy (1, 2)'))")
    assert page.inner_text("#value").startswith(f"{A[24 + 2] * X[2]},")
    assert page.locator("#graph .thread:not(.tip)").count() == 3
    page.keyboard.press("u")
    assert page.locator("#graph .chip").count() == 0


def test_the_values_are_of_one_iteration(page, visit):
    visit("plain")
    for iteration in (0, 29):
        set_number(page, "#iteration", iteration)
        a, x = A[iteration], X[iteration % 24]
        shown = [
            page.text_content(f"{box} .live") for box in (".box:has-text('read a')", ".box:has-text('read x')", PRODUCT)
        ]
        assert shown == [str(a), str(x), str(a * x)]
    page.click(PRODUCT)
    details = rows(page, "#details")
    assert re.search(rf"(?m)^{a} from n\d+ read a", details["operands"]) and f"{x} from" in details["operands"]
    assert "sum += " in details["users"]
    page.click("#details button:has-text('read x')")
    assert page.inner_text("#value") == f"{x} at x[5], in iteration 29"


def test_a_pick_keeps_the_cycle_and_can_go_to_its_own(page, visit):
    mapping = visit("plain")
    (product,) = operations(mapping, "mul")
    set_number(page, "#slider", 700)
    page.click(PRODUCT)
    assert page.inner_text("#moment").startswith("cycle 700,")
    set_number(page, "#iteration", 5)
    page.click("#details button:has-text('go to its cycle')")
    assert page.inner_text("#moment").startswith(f"cycle {product.time + 5 * mapping.ii},")
    assert page.text_content(f"#array {tile(product.tile)} .live") == str(A[5] * X[5])


def test_the_slider_ends_with_the_kernel_and_can_step_and_play(page, visit):
    mapping = visit("plain")
    assert int(page.get_attribute("#slider", "max")) == mapping.cycles - 1
    assert page.inner_text("#reach") == f"All {mapping.cycles:,} cycles of the run."
    set_number(page, "#slider", mapping.cycles - 4)
    page.click("#forward")
    assert page.inner_text("#moment").startswith(f"cycle {mapping.cycles - 3:,},")
    page.click("#play")
    expect(page.locator("#play")).to_have_text("Play")
    assert page.inner_text("#moment").startswith(f"cycle {mapping.cycles - 1:,},")
    (end,) = operations(mapping, "return_void", "i1")
    assert page.text_content(f"#array {tile(end.tile)} .live") == "1"


def test_stalls_latencies_and_held_slots_show(page, visit):
    mapping = visit("slow")
    script = """slider => Array.from({ length: Number(slider.max) + 1 }, (_, cycle) => {
        slider.value = cycle; slider.dispatchEvent(new Event("input")); return document.getElementById("moment").value; })"""
    moments = page.locator("#slider").evaluate(script)
    assert len(moments) == mapping.cycles
    assert sum(each.endswith("stall") for each in moments) == mapping.report["stall_cycles"] > 0
    product = operations(mapping, "mul")[0]
    page.click("[aria-controls=schedule]")
    cells = page.locator(f"#schedule [data-node='{product.id}']").all_inner_texts()
    assert sorted(cells) == [f"held by n{product.id}"] * 2 + [f"mul @{product.time}, takes 3"]
    page.click("[aria-controls=busy]")
    assert "Memory banks" in page.inner_text("#busy-lists")
    assert f"operations in {mapping.operations + 4} slots" in rows(page, "#result")["graph"]


def test_how_busy_each_tile_link_and_bank_is(page, visit):
    mapping = visit("default")
    page.click("[aria-controls=busy]")
    iterations = mapping.report["activity"]["operations_fired"] // mapping.operations

    def used(kind):
        return [int(text.split()[0]) for text in page.locator(f"[data-kind={kind}] .share").all_text_contents()]

    assert (len(used("tiles")), sum(used("tiles"))) == (16, mapping.operations)
    assert (len(used("links")), sum(used("links")) * iterations) == (48, mapping.report["activity"]["hops"])
    assert len(used("registerBanks")) == 64 and 0 < max(used("registerBanks")) <= mapping.ii


def test_a_source_line_shows_its_cost_and_picks_all_its_operations(page, visit):
    mapping = visit("default")
    costs = [int(text.split()[0]) for text in page.locator("#source .share").all_text_contents() if text]
    assert sum(costs) == mapping.operations
    page.click("#source .line:has-text('sum += a')")
    assert rows(page, "#details")["cost"].startswith(f"{max(costs)} operations")
    page.click("[aria-controls=schedule]")
    assert page.locator("#schedule .picked").count() == max(costs) > 200


@needs_compiler
def test_the_views_follow_the_configuration_and_back(page, visit):
    configurations = visit("three").report["configurations"]
    assert len(configurations) == 3 and configurations[2]["ii"] != configurations[1]["ii"]
    assert "(the most)" in page.inner_text("#configuration option:nth-child(2)")

    def shows(position, words):
        expect(page.locator("#graph")).to_contain_text(words)
        assert page.input_value("#configuration") == str(position)
        assert rows(page, "#result")["II"].startswith(f"{configurations[position]['ii']},")

    shows(1, "write squares[i]")
    assert re.match(rf"The first [\d,]+ of {configurations[1]['cycles']:,} cycles", page.inner_text("#reach"))
    page.select_option("#configuration", "2")
    shows(2, "write cubes[i]")
    page.evaluate("history.back()")
    shows(1, "write squares[i]")
    page.click("[aria-controls=configurations]")
    assert f"{configurations[1]['cycles']:,} cycles" in page.inner_text("#configurations .shown")
    page.click("#configurations tr:has-text('write mixed[i]')")
    shows(0, "write mixed[i]")
    address = page.url
    page.goto("about:blank")
    page.evaluate("setTimeout(() => history.back())")
    expect(page).to_have_url(address)
    shows(0, "write mixed[i]")


@needs_compiler
def test_unsigned_values_and_inlined_files(page, visit):
    visit("three")
    assert page.text_content(".box:has-text('read numbers') .live").startswith("-3")
    page.select_option("#configuration", "0")
    expect(page.locator(".box:has-text('read words') .live")).to_contain_text(str(WORDS[0]))
    assert page.text_content(".box:has-text('^ 5') .live").startswith(str(WORDS[0] ^ 5))
    assert sorted(name.split("/")[-1] for name in page.locator("#source h3").all_inner_texts()) == ["mix.h", "three.c"]
    assert "</script>" in page.inner_text("#source") and page.locator("#injected").count() == 0


def test_a_step_on_a_large_array_keeps_the_view_and_redraws_no_shape(page, visit):
    visit("large")
    page.click("#array .tile.fires")  # the zoom keeps to it, so a busy tile is in view wherever the mapper put them
    for _ in range(4):
        page.click("#array [aria-label='Zoom in']")
    page.press("#graph .box:has-text('addresses')", "Enter")  # the first pick may have panned it out of view
    expect(page.locator("#graph .box.picked:has-text('addresses')")).to_have_count(1)
    left, top, *_ = box_of(page, "#array")
    drag(page, (left + 100, top + 100), (60, -40))
    assert min(text_sizes(page, "#array")) >= 9
    view, before = box_of(page, f"#array {tile((3, 3))} > rect"), page.text_content("#array")
    script = """() => {
        const observer = new MutationObserver(() => {});
        observer.observe(document.body, { subtree: true, childList: true, attributes: true });
        document.getElementById("forward").click();
        return observer.takeRecords().filter(change => change.target.closest(".edge") || (change.target.closest("svg") &&
            [...change.addedNodes].some(each => each.nodeType === Node.ELEMENT_NODE))).length; }"""
    assert page.evaluate(script) == 0
    assert box_of(page, f"#array {tile((3, 3))} > rect") == view and page.text_content("#array") != before


def test_the_keyboard_picks_steps_and_clears_with_the_details_on_screen(page, visit):
    visit("plain")
    page.focus("#graph-pane .widen")
    for _ in range(3):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert "operands" in rows(page, "#details") and is_inside(page, "#details dd:last-child")
    cycle = int(page.input_value("#slider"))
    page.keyboard.press("ArrowRight")
    assert int(page.input_value("#slider")) == cycle + 1
    page.keyboard.press("Escape")
    assert page.locator(".picked").count() == 0 and page.is_visible("#result")


def test_dark_mode_and_the_key(page, visit):
    visit("plain")
    brightness = "each => Number(getComputedStyle(each).backgroundColor.match(/\\d+/)[0])"
    assert page.locator("body").evaluate(brightness) > 200
    page.click("#theme")
    assert page.locator("body").evaluate(brightness) < 60
    page.click("#show-key")
    assert {"slot", "n18→$0", "arrows", "false"} <= set(page.locator("#key dt:visible").all_inner_texts())
    assert page.locator("#key [data-if]:visible").count() == 0


def test_a_bare_graph_has_slots_and_no_source(page, visit):
    visit("bare")
    assert page.inner_text("#source") == "A bare graph has no source." and page.inner_text("#moment") == "slot 0"
    page.click("#graph .box:has-text('injected')")
    assert page.locator("#injected").count() == 0 and rows(page, "#details")["users"] == "n1 b"


def test_a_proof_shows_what_runs_out(page, visit):
    (proof,) = visit("proved").report["proofs"]
    assert (
        rows(page, "#result")["proved"]
        == f"no mapping has II {proof['ii']}: {' and '.join(proof['resources'])} run out"
    )


@pytest.mark.parametrize("name", ["adres", "hycube"])
def test_other_kinds_of_array_show_every_hop_and_pass(page, visit, name):
    mapping = visit(name)
    program, hops, passes, slots = mapping._launch.programs[0], 0, 0, set()
    set_number(page, "#slider", 100)
    while (slot := page.inner_text("#moment").split(", ")[1]) not in slots:
        if slot != "stall":
            slots.add(slot)
            hops += page.locator("#array .link.busy").count()
            passes += page.locator("#array .tile.pass").count()
        page.click("#forward")
    activity = mapping.report["activity"]
    assert hops == activity["hops"] * mapping.operations // activity["operations_fired"] > 0
    moves = {(each.tile, each.time % program.ii) for each in program.instructions if each.is_move}
    assert passes == (len(moves) if name == "adres" else 0)
    assert page.locator("#array [data-file=global]").count() == (name == "adres")
    page.click("#show-key")
    assert ("rotation" if name == "adres" else "several hops") in page.locator("#key dt:visible").all_inner_texts()
