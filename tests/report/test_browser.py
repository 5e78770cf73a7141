"""The pages in headless Chromium, opened as files with no network.

A script error or a request for another file fails a test.
"""

import io
import itertools
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

from fusion_sim import experiment
from fusion_sim.fusion import Status
from fusion_sim.report.descriptions.answer import verdict
from fusion_sim.report.figures import style
from fusion_sim.report.figures.rendering import Gallery
from fusion_sim.report.page import data as page_data
from fusion_sim.report.page import html
from fusion_sim.scenario import Fault
from fusion_sim.scenes.scene import Aim

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
on_a_phone = pytest.mark.parametrize("opened", [PHONE], indirect=True, ids=["phone"])


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def opened(browser, tmp_path, request):
    screen = getattr(request, "param", {"viewport": {"width": 1280, "height": 800}})
    page = browser.new_page(offline=True, **screen)
    path, problems = tmp_path / "report.html", []
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("console", lambda message: problems.append(message.text))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:")) or problems.append(r))

    def open_page(result):
        path.write_text(html.page(result, Gallery(result)), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert not problems


def row(page, table, name):
    return " ".join(page.locator(f"{table} tbody tr", has_text=name).inner_text().split())


def boxes(page, selector):
    return page.locator(selector).evaluate_all(
        "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
    )


def swipe(page, selector, across, down):
    """Move a finger from the middle of an element."""
    page.locator(selector).first.evaluate("node => node.scrollIntoView({block: 'center'})")
    box, device = boxes(page, selector)[0], page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    for part, kind in enumerate(["touchStart", *["touchMove"] * 4]):
        finger = {"x": x + across * part / 4, "y": y + down * part / 4}
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_the_slider_moves_the_set_the_cursor_and_the_evidence(opened, run):
    page = opened(run)
    expect(page.locator("#status")).to_contain_text("(3 of 3): tank, truck, car.")
    start = float(page.locator("#timeline .cursor").get_attribute("x1"))
    page.locator("#slider").fill("2")
    expect(page.locator("#clock")).to_have_text("3 s")
    expect(page.locator("#status")).to_have_text("Truth: tank. Hypothesis set (1 of 3): tank.")
    assert float(page.locator("#timeline .cursor").get_attribute("x1")) > start
    # The camera's third report has the log-plausibilities 0, 0 and -4.
    assert row(page, "#evidence", "camera") == "camera distrusted 0.20 0.0 3 s 50 50 1 0.25"
    assert row(page, "#classes", "tank").startswith("tank in 0.81–0.98")


def test_targets_may_have_times_of_their_own_and_no_known_truth(opened, run):
    (first,) = run.timelines
    times, truth = first.times + 0.5, ("",) * len(first.times)
    page = opened(
        replace(run, timelines=(replace(first, target="b", times=times, truth=truth), first))
    )
    for place, time, kept in [("4", "2.5 s", "2 of 3"), ("5", "3.5 s", "1 of 3")]:
        page.locator("#slider").fill(place)
        expect(page.locator("#as-of")).to_have_text(f"at {time}")
        assert page.locator("#status").inner_text().startswith(f"Hypothesis set ({kept})")
    assert page.locator("#timeline .truth").get_attribute("d") == ""


def test_the_page_says_why_a_class_was_ruled_out(opened, run):
    page = opened(run)
    page.locator("#slider").fill("4")
    page.locator("#classes").get_by_role("button", name="car").click()
    expect(page.locator("#question")).to_have_text("Why is car ruled out at 5 s?")
    expect(page.locator("#why")).to_have_text(
        "car was ruled out at 3 s. At 5 s it is 5.00 behind tank in log-plausibility; "
        "it goes when it is more than its margin of 3.00 behind. "
        "Most against it, before any discount: camera (5.0)."
    )
    expect(page.locator("#why")).to_be_in_viewport(ratio=1)
    expect(page.locator("#against")).to_contain_text("all of a sensor's reports so far")
    page.locator("#why button").click()
    expect(page.locator("#clock")).to_have_text("3 s")
    page.locator(".story li", has_text="truck came back").get_by_role("button").click()
    expect(page.locator("#question")).to_have_text("Why is truck in the set at 4 s?")


def test_the_buttons_visit_every_change_and_play_stops_at_the_end(opened, run):
    page = opened(run)
    visited = []
    while page.locator("#next").is_enabled():
        page.click("#next")
        visited.append(page.inner_text("#clock"))
    assert visited == ["2 s", "3 s", "4 s", "5 s", "7 s", "8 s"]
    page.click("#previous")
    expect(page.locator("#clock")).to_have_text("7 s")
    page.click("#play")
    expect(page.locator("#clock")).to_have_text("8 s")
    expect(page.locator("#play")).to_have_text("Play")


def test_the_map_follows_time_and_the_choice_of_target(opened, make_run):
    page = opened(make_run(targets=("early", "late")))
    dot = page.locator("#map .target.chosen")
    start = float(dot.get_attribute("cx"))
    page.select_option("#target", "late")
    expect(page.locator("#status")).to_have_text("late is not there at this time.")
    expect(page.locator("#map .target")).to_have_count(1)
    page.locator("#slider").fill("20")
    expect(page.locator("#status")).to_contain_text("Truth: truck.")
    expect(page.locator("#map .target")).to_have_count(2)
    assert float(dot.get_attribute("cx")) > start + 100
    expect(page.locator(".story:visible h3")).to_have_text("late (truth: truck)")


@pytest.mark.parametrize("steps", [0, 1])
def test_a_run_with_hardly_any_estimates_and_no_reports(opened, make_run, steps):
    run = make_run(steps=steps)
    page = opened(replace(run, timelines=(replace(run.timelines[0], looks={}),), thresholds=None))
    expect(page.get_by_text("none yet")).to_have_count(2 * steps)


def test_the_largest_run_stays_small_and_has_the_set_at_every_step(opened, make_run, tmp_path):
    run = make_run([f"class {i}" for i in range(19)], list("abcdefghijklmn"), steps=10_000)
    (timeline,) = run.timelines
    timeline.in_set[7777, 5] ^= True
    targets = [replace(timeline, target=f"target {i}") for i in range(20)]
    page = opened(replace(run, timelines=tuple(targets)))
    assert (tmp_path / "report.html").stat().st_size < 10e6
    page.select_option("#target", "target 19")
    page.select_option("#zoom", "100")
    for step in (7776, 7777, 7778, 9999):
        page.locator("#slider").fill(str(step))
        states = page.locator("#classes td:nth-child(2)").all_inner_texts()
        assert [state == "in" for state in states] == timeline.in_set[step].tolist()
    expect(page.locator("#timeline")).to_contain_text("9960 s")
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280


def test_frames_include_the_changes_of_the_set(make_run):
    (timeline,) = make_run(steps=5000).timelines
    timeline.in_set[:] = True
    timeline.in_set[1234:3001, 1] = False
    frames = page_data.frames_of(timeline, 50)
    assert len(frames) <= 50
    assert {0, 1234, 3001, 4999} <= set(frames)


def test_the_latest_report_is_the_newest_that_has_arrived():
    looks = experiment.Testimony(
        np.array([1.0, 2, 3]), np.array([1.5, 6, 4]), np.ones((3, 1)), np.ones(3)
    )
    assert page_data.latest_reports(looks, np.array([1.0, 2, 4, 6])).tolist() == [-1, 0, 2, 2]


def test_a_comparison_has_hover_values_toggles_and_replay_commands(opened, comparison):
    page = opened(comparison)
    assert row(page, "#ranking", "yager").startswith("2 yager 14.0 s 13.0-15.0 ")
    assert "92.0% 90.5-93.5" in row(page, "#ranking", "yager")
    expect(page.locator("#worst")).to_contain_text("fusion-sim run scenario.yaml --seed 7")
    chart = page.locator("#charts figure").first
    expect(chart.locator(".series")).to_have_count(3)
    page.get_by_label("dempster").uncheck()
    expect(chart.locator(".series")).to_have_count(2)
    drawing = chart.get_by_role("img")
    drawing.hover(position={"x": drawing.bounding_box()["width"] - 5, "y": 50})
    tip = " ".join(chart.locator(".tip").inner_text().split())
    assert tip == "Time (s): 20 yager 84.5 82.5 to 86.5 vote 81.5 79.5 to 83.5"
    page.get_by_label("yager").uncheck()
    page.get_by_label("vote").uncheck()
    expect(chart).to_contain_text("Nothing to show")


def test_a_sweep_shows_heat_maps_and_the_curves_of_each_setting(opened, make_sweep):
    page = opened(make_sweep({"a": [1, 2], "b": ["x", "y"]}, ["dempster"]))
    assert page.locator("img").evaluate("image => image.naturalWidth") > 0
    page.select_option("#view", "b = y")
    chart = page.locator("#charts figure").first
    chart.get_by_role("img").press("ArrowRight")
    assert " ".join(chart.locator(".tip").inner_text().split()).startswith("a: 2 dempster 86 ")


def test_a_pages_scales_do_not_stretch_noise(opened, make_sweep):
    sweep = make_sweep({"a": [1, 2]}, ["dempster"])
    noisy = sweep.table["metric"] == "accuracy"
    sweep.table.loc[noisy, ["mean", "low", "high"]] = [[0.99, 0.98, 1], [0.98, 0.97, 0.99]]
    page = opened(sweep)
    ticks = page.locator("#charts figure").first.locator(".tick[text-anchor=end]")
    assert ticks.all_text_contents() == ["90", "92", "94", "96", "98", "100"]


def test_names_stay_text(opened, make_run, make_comparison, make_sweep, awkward):
    for result in (
        make_run(awkward, awkward, awkward, name=awkward[0]),
        make_comparison(awkward, awkward, awkward, name=awkward[0]),
        make_sweep({awkward[0]: awkward}, awkward),
    ):
        page = opened(result)
        text = page.inner_text("body")
        assert all(name in text for name in awkward)
        expect(page.locator("img")).to_have_count(0)
        assert page.locator("svg .series").count() >= len(awkward)


def test_a_comparison_opens_with_the_verdict_and_the_winners_worst_runs(opened, comparison):
    ranking = ("vote", "yager", "dempster")
    comparison = replace(
        comparison, ranking=ranking, worst=comparison.runs.assign(lost=False, seed=7, command="")
    )
    page = opened(comparison)
    assert page.locator("h2").first.inner_text() == verdict(comparison)
    expect(page.locator("#worst [open] summary")).to_have_text("Under vote")
    assert page.locator("#worst td:first-child:visible").all_inner_texts() == ["0", "1"]
    line = page.locator("#charts .line").first
    assert style.strategy_pens(ranking)["vote"].colour in line.get_attribute("stroke")


def test_after_back_the_panels_show_what_the_controls_say(opened, make_run, comparison):
    page = opened(make_run(targets=("alpha", "bravo"), steps=300))
    page.select_option("#target", "bravo")
    page.select_option("#zoom", "100")
    page.locator("#slider").fill("250")
    page.locator("#classes").get_by_role("button", name="car").click()
    before = page.locator("main").inner_text()
    assert "Why is car" in before
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#target")).to_have_value("bravo")
    expect(page.locator("main")).to_have_text(before, use_inner_text=True)

    opened(comparison).get_by_label("yager").uncheck()
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("yager")).not_to_be_checked()
    expect(page.locator("#charts figure").first.locator(".series")).to_have_count(2)


def test_clicks_and_focus_survive_while_a_run_plays(opened, make_run):
    page = opened(make_run(targets=("early", "late")))
    page.clock.install(time=0)
    page.clock.pause_at(1000)
    page.click("#play")

    def click_slowly(place):
        before = page.inner_text("#clock")
        place.hover()
        page.mouse.down()
        page.clock.run_for(200)
        place.hover()
        page.mouse.up()
        assert page.inner_text("#clock") != before

    click_slowly(page.locator("#classes .bar").last)
    expect(page.locator("#question")).to_contain_text("Why is car")
    page.clock.run_for(200)
    expect(page.get_by_role("button", name="car")).to_be_focused()
    click_slowly(page.locator("#map .target").last)
    expect(page.locator("#target")).to_have_value("late")


@on_a_phone
def test_a_finger_scrolls_past_the_timeline_and_drags_along_it(opened, make_run):
    page = opened(make_run())
    assert min(box["height"] for box in boxes(page, "#timeline text")) >= 11
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    swipe(page, "#timeline", 170, 10)
    expect(page.locator("#clock")).to_have_text("30 s")
    before = page.evaluate("scrollY")
    swipe(page, "#timeline", 10, -150)
    page.wait_for_function("before => scrollY > before", arg=before)
    expect(page.locator("#clock")).to_have_text("30 s")


@on_a_phone
def test_a_phone_shows_what_ranks_and_gives_values_on_touch(opened, comparison):
    page = opened(comparison)
    for heading in ("Time to a single class", "True class lost"):
        expect(page.locator("#ranking th", has_text=heading)).to_be_in_viewport(ratio=1)
    assert boxes(page, "#worst th:text-is('Step accuracy')")[0]["right"] < 390
    first, second = page.locator("#charts figure").all()[:2]
    first.get_by_role("img").tap(position={"x": 360, "y": 100})
    expect(first.get_by_text("Time (s): 20")).to_be_visible()
    first.get_by_role("img").tap(position={"x": 45, "y": 100})
    expect(first.get_by_text("Time (s): 1", exact=True)).to_be_visible()
    assert boxes(page, ".tip")[0]["top"] >= boxes(page, "#charts figure > svg")[0]["bottom"]
    swipe(page, "#charts figure:nth-child(2)", -170, 0)
    expect(second.get_by_text("Time (s): 1", exact=True)).to_be_visible()


def test_print_has_every_column_within_a4(opened, make_run, make_comparison):
    classes = [f"activity{letter}" for letter in "ABCDEFGHIJKLMNOPQRS"]
    for result, section in [
        (make_run(classes), "#sensors"),
        (make_comparison(classes=classes), "details:has-text('Confusion of dempster')"),
    ]:
        page = opened(result)
        cells = page.locator(f"{section} :is(th, td).number:visible")
        on_screen = sorted(cells.all_inner_texts())
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        page.emulate_media(media="print", color_scheme="dark")
        page.set_viewport_size({"width": 688, "height": 1016})  # A4 within its margins
        assert sorted(cells.all_inner_texts()) == on_screen
        assert max(box["right"] for box in boxes(page, "table:visible")) <= 688
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
        expect(page.locator("td").first).to_have_css("print-color-adjust", "exact")  # for bars
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        page.emulate_media(media="screen")
        assert sorted(cells.all_inner_texts()) == on_screen
        expect(page.locator("body")).to_have_css("background-color", "rgb(22, 24, 27)")


def test_explanations_suit_votes_forgetting_and_strangers(opened, run, comparison):
    expect(opened(comparison).locator("main")).to_contain_text("Under vote, belief, probability")
    run.timelines[0].unknown[4:] = True
    page = opened(replace(run, strategy="vote", calibration={"forgetting": {"half_life": 6}}))
    expect(page.locator("#against")).to_contain_text("remembered reports (half-life 6 s)")
    expect(page.locator("#why")).to_contain_text("by 1.00 in votes")
    assert "log-plausibility" not in page.inner_text("body")
    expect(page.locator("#stranger")).to_be_hidden()
    page.locator("#slider").fill("4")
    expect(page.get_by_text("if it is a known class after all")).to_be_visible()


def test_the_timeline_shows_gaps_against_margins_health_and_faults(opened, run):
    radar, camera = run.scenario.sensors
    radar = radar.model_copy(update={"faults": [Fault(kind="noise", start=3, end=5)]})
    scenario = run.scenario.model_copy(update={"sensors": [radar, camera]})
    run.timelines[0].status[2:4, 0] = Status.ERRATIC
    page = opened(replace(run, scenario=scenario, thresholds=np.array([5.0, 3, 10])))
    (beyond,) = boxes(page, "#timeline .beyond")
    tank, truck, car = (
        (box["bottom"] - beyond["top"]) / beyond["height"] for box in boxes(page, "#timeline .line")
    )
    assert tank == pytest.approx(0, abs=0.03) and car < -0.3 and truck > 0.5  # at worst 5, 5 and 11
    (fault,) = boxes(page, "#timeline .fault path")
    aside = boxes(page, "#timeline path:has(title:text-is('erratic'))")[0]
    assert (fault["left"], fault["right"]) == pytest.approx((aside["left"], aside["right"]))
    states = page.locator("#timeline .state").all_text_contents()
    assert states == ["trusted", "trusted", "erratic", "noise", "trusted", "trusted", "distrusted"]


def test_the_maps_scale_has_the_scenarios_unit(opened, make_run):
    run = make_run()
    run = replace(run, scenario=run.scenario.model_copy(update={"distance_unit": "<b>km"}))
    expect(opened(run).locator("#map .tick")).to_have_text(re.compile(r"^[\d,.]+ <b>km$"))


def test_thinned_reports_say_so_and_map_labels_keep_apart(opened, make_run):
    page = opened(make_run(targets=("first one", "second one", "third one"), steps=300))
    page.locator("#slider").fill("150")
    expect(page.locator("#timeline")).to_contain_text("Reports, thinned")
    labels = boxes(page, "#map .label")
    assert len(labels) == 5
    expect(page.locator("#map .tick")).to_contain_text("in the positions' unit")
    labels += boxes(page, "#map .tick")
    for a, b in itertools.combinations(labels, 2):
        sides = [(a, b), (b, a)]
        assert any(p["right"] <= q["left"] or p["bottom"] <= q["top"] for p, q in sides)
    expect(opened(make_run()).locator("#timeline")).not_to_contain_text("thinned")


@pytest.mark.parametrize(
    "opened", [PHONE, {"viewport": {"width": 1280, "height": 500}}], indirect=True
)
def test_a_time_in_the_story_brings_its_explanation_into_view(opened, run):
    page = opened(run)
    page.locator(".story li", has_text="truck came back").get_by_role("button").click()
    expect(page.locator("#why")).to_be_in_viewport(ratio=1)
    assert boxes(page, "#question")[0]["top"] >= boxes(page, "#controls")[0]["bottom"]


def test_a_name_in_the_timeline_chooses_its_class_and_keeps_the_time(opened, run):
    page = opened(run)
    page.locator("#slider").fill("4")
    page.locator("#timeline .class-name", has_text="car").click()
    expect(page.locator("#question")).to_have_text("Why is car ruled out at 5 s?")
    expect(page.locator("#timeline .chosen")).to_contain_text("car")
    page.locator("#timeline text", has_text="radar").first.click()
    expect(page.locator("#clock")).to_have_text("5 s")


def test_a_sensor_looks_in_the_period_before_an_estimate_as_in_the_picture(opened, run):
    aims = np.full(8, Aim.AWAY)
    aims[[0, 3, 4]] = Aim.LOOKING  # behind the estimates at 1 s, 4 s and 5 s
    page = opened(replace(run, timelines=(replace(run.timelines[0], aims={"radar": aims}),)))
    ticks = {
        tick.text_content(): float(tick.get_attribute("x"))
        for tick in page.locator("#timeline .tick").all()
    }
    outline = page.locator("#timeline path:has(title:text-is('looking'))").first.get_attribute("d")
    spells = np.array(re.findall(r"M([\d.]+) [\d.]+H([\d.]+)", outline), float)
    assert spells.ravel() == pytest.approx([ticks[f"{time} s"] for time in (0, 1, 3, 5)])


def test_gaps_keep_their_depths_under_a_margin_of_zero(opened, run):
    page = opened(replace(run, thresholds=np.array([0.0, 0, 5])))
    tank, truck, car = (box["bottom"] for box in boxes(page, "#timeline .line"))
    assert tank == pytest.approx(car, abs=1) and truck > car + 15  # at worst 5, 11 and 5
    zero, _, five = (box["top"] for box in boxes(page, "#timeline .margin"))
    assert zero == pytest.approx(boxes(page, "#timeline .line")[0]["top"], abs=2)
    assert five == pytest.approx(car, abs=2)


def test_the_caption_speaks_of_a_true_class_only_where_one_is_known(opened, run):
    expect(opened(run).locator("#timeline-caption")).to_contain_text("A true class")
    unlabelled = replace(run.timelines[0], truth=("",) * 8, changes=())
    page = opened(replace(run, number=None, timelines=(unlabelled,)))
    expect(page.locator("#timeline-caption")).not_to_contain_text("true class")


def test_the_dark_theme_darkens_a_picture_but_keeps_a_heat_maps_colours(opened, make_sweep):
    page = opened(make_sweep({"a": [1, 2], "b": ["x", "y"]}, ["dempster"]))
    light = imread(io.BytesIO(page.locator(".frame").screenshot()))[..., :3]
    page.emulate_media(color_scheme="dark")
    dark = imread(io.BytesIO(page.locator(".frame").screenshot()))[..., :3]
    is_white, is_coloured = light.min(axis=2) == 1, np.ptp(light, axis=2) > 0.2
    assert np.median(dark[is_white]) < 0.15
    assert np.quantile(np.abs(dark - light)[is_coloured], 0.9) < 0.02


@on_a_phone
def test_a_phone_shows_the_whole_status_line(opened, make_run):
    status = opened(make_run([f"class {i}" for i in range(12)])).locator("#status")
    expect(status).to_contain_text("class 11")
    assert status.evaluate("p => p.scrollWidth <= p.clientWidth")
    assert status.evaluate("p => p.scrollHeight <= p.clientHeight")


def test_a_printed_timeline_starts_on_the_first_page(opened, make_run):
    pypdf = pytest.importorskip("pypdf")
    pdf = opened(make_run(list("abcdef"), list("ghijklm"))).pdf(format="A4")
    pages = [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(pdf)).pages]
    assert "Gap to the leader" in pages[0]
