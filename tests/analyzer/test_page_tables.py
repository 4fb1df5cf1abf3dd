"""Tables, kernel listings and comparisons on the page."""

import json
import shlex

from analyzer_support import SCENE, invent, make_page, rows
from invented_work import batch, kernel, source_file, write
from recordings.recording_files import join, split
from scenes import invented_frames
from scenes.invented_frames import Call, Frame, draw
from selenium.webdriver import Keys
from support.harness import cli

SHADER_SOURCE = 0x2030a


def test_tables_sort_and_lead_to_their_calls(browser, scene):
    browser.open(scene.with_suffix(".html"), view="tables", table="function")
    browser.click(".head > *", "Count")
    assert browser.value('[data-name="Count"]') == max(row["count"]
                                                       for row in rows(scene, "function"))
    browser.press(" ")
    assert browser.value('[data-name="Count"]') == 1
    browser.press("/debuggroup")
    assert set(browser.column("function", "Function")) == {"glPushDebugGroup", "glPopDebugGroup"}
    assert not [text for text in browser.texts(".head > *") if "_" in text]
    browser.click('[data-name="Function"]', "glPush")
    assert browser.column("calls", "Function") == ["glPushDebugGroup"] * 2


def test_a_shortened_table_has_its_true_extremes_and_says_so(browser, tmp_path):
    lengths = [20000 + at * 7919 % 30000 for at in range(22401)]
    lengths[17000], lengths[19000] = 8570000, 1234
    recording = write(tmp_path / "it's mine", [batch(1 + at // 22400, 10**7 * at, length)
                                               for at, length in enumerate(lengths)])
    page = make_page(recording)
    browser.open(page, view="tables", table="batch")
    assert "Of 22,401 rows" in browser.text(".left-out") and browser.count(".rows > *") < 40
    assert shlex.split(browser.text(".left-out code"))[2:] == [str(recording), "--by", "batch"]
    browser.click(".head > *", "GPU time")
    shown = browser.of('[data-name="GPU time"] data', "+e.value")
    assert shown == sorted(lengths, reverse=True)[:len(shown)]
    browser.press(" ")
    assert browser.of('[data-name="GPU time"] data', "+e.value") == sorted(lengths)[:len(shown)]
    browser.click(".head > *", "Process")
    assert browser.column("batch", "Batch")[0] == "22400"

    browser.press("/8.57 ms")
    assert browser.column("batch", "Batch") == ["17000"]
    assert "were not searched" in browser.text('[role="status"]')
    browser.press(Keys.ENTER + Keys.ENTER)
    assert browser.value('.call [data-name="Time"]') == 8570000


def test_each_kernel_of_a_long_file_has_its_hot_line_and_the_costliest_comes_first(browser,
                                                                                   tmp_path):
    text = "".join(f"statement {line};\n" for line in range(1, 1777))
    kernels = [record for number in range(1, 7)
               for record in kernel(number, {280 * number: 100,
                                             280 * number + 1: 100 * number + 300})]
    page = make_page(write(tmp_path / "r", [source_file(text), *kernels]))
    assert page.read_text().count("statement 1776;") == 1
    browser.open(page)
    assert browser.column("hot", "Line") == [str(280 * number + 1) for number in range(6, 0, -1)]
    browser.click("header a", "Source")
    picked = '[data-table="source"] [aria-selected="true"]'
    assert browser.is_in_view(picked) and browser.value(picked) == 90
    assert browser.text(picked + " code") == "statement 1681;"
    browser.press("2" + Keys.END)
    assert "statement 1776;" in browser.texts(".line")
    browser.click('[data-name="Kernel"]', "kernel1")
    assert browser.is_in_view(picked) and browser.value(picked) == 80


def test_lines_from_a_sample_of_work_items_are_estimates(browser, tmp_path):
    records = [source_file("a;\nb;\n"), *kernel(1, {1: 100, 2: 300}, items=64)]
    browser.open(make_page(write(tmp_path / "r", records)))
    assert browser.column("hot", "Of the kernel") == ["≈ 75.0 %"]
    browser.click(".outcome a", "Show the line")
    assert browser.text('[aria-selected="true"] [data-name="Share"]') == "≈ 75.0 %"


def save_side(folder, shader, gpu, loops):
    folder.mkdir()
    for run in range(3):
        time = gpu * (1 + run / 20)
        frame = Frame(time + 1, [draw(time, shader), Call("glFinish", time)], program=0.9)
        path = invented_frames.write(folder / str(run), [frame] * 40, {shader: "water"})
        records = split(path.read_bytes())
        source = f"void main() {{\nloop({loops});\n}}\n\0".encode()
        records.insert(-1, (SHADER_SOURCE, shader.to_bytes(16, "little") + source))
        path.write_bytes(join(records))
    return folder


def test_the_diff_leads_with_the_verdict_its_cause_and_the_edit(browser, tmp_path):
    sides = save_side(tmp_path / "a", 0xa << 60, 2, 4), save_side(tmp_path / "b", 0xb << 60, 20, 40)
    cli("diff", *sides, "-o", tmp_path / "diff.html")
    answer = json.loads(cli("diff", *sides, "--format", "json").stdout)
    browser.open(tmp_path / "diff.html")
    assert browser.text(".verdict.bad h2") == "Slower"
    assert browser.text(".verdict p")[1:] == answer["summary"][len("slower: t"):]
    assert browser.column("changes", "Verdict") == [row["verdict"] for row in answer["rows"]
                                                    if row["main"]]
    assert sum("water" in name for name in browser.column("changes", "What")) == 1
    assert browser.is_in_view(".change .removed", "-loop(4)")
    assert browser.is_in_view(".change .added", "+loop(40)")

    browser.click(".head > *", "After")
    values = browser.of('[data-name="After"] data', "+e.value")
    assert values == sorted(values, reverse=True)
    assert browser.column("runs", "Median frame") == ["3 ms", "3.1 ms", "3.2 ms", "21 ms", "22 ms",
                                                      "23 ms"]
    browser.click(".change a", "Show it before")
    assert browser.value('.call [data-name="GPU time"]') == 2.1e6
    browser.choose("Run", "After")
    assert browser.value('.call [data-name="GPU time"]') == 21e6


def test_a_diff_that_ran_commands_shows_every_run_and_names_no_deleted_file(browser, tmp_path):
    cli("diff", "--run", "-r", 2, "-o", tmp_path / "diff.html", *[f"{SCENE} 3 0"] * 2)
    browser.open(tmp_path / "diff.html")
    assert browser.column("runs", "Side") == ["before"] * 2 + ["after"] * 2
    assert browser.script("""return make("p", {},
        showReportCommand(selection.run, "--by call")).textContent""").startswith(
        "perfquery-cli report FILE --by call This recording is in no file; diff --run --keep")


def test_a_file_against_itself_is_the_same(browser, tmp_path):
    recording = invent(tmp_path / "r", 30)
    cli("diff", recording, recording, "-o", tmp_path / "diff.html")
    assert browser.open(tmp_path / "diff.html").text(".verdict h2") == "Same"
