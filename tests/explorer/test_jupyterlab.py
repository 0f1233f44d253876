"""The explorer in a real JupyterLab, on this computer's loopback address."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat
import pytest
from browser import needs_browser, new_tab
from nbformat.v4 import new_code_cell, new_notebook

pytestmark = [pytest.mark.slow, needs_browser]
PATIENCE = 600  # seconds


def wait_for(condition, pause=time.sleep):
    for _ in range(PATIENCE):
        if found := condition():
            return found
        pause(1)
    raise TimeoutError


@contextmanager
def jupyterlab(folder):
    """Gives the address of `a.ipynb`."""
    token, home = secrets.token_hex(), folder / "home"
    places = ["JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"]
    environment = os.environ | dict.fromkeys(places, str(home)) | {"JUPYTER_TOKEN": token}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--port=0", "--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=folder, env=environment) as server:
        try:
            wait_for(lambda: list(home.glob("jpserver-*.html")))
            port = json.loads(next(home.glob("jpserver-*.json")).read_text())["port"]
            yield f"http://127.0.0.1:{port}/lab/tree/a.ipynb?token={token}"
        finally:
            server.terminate()


@contextmanager
def explorer_of(call, folder):
    """Runs `seq2seq.<call>` in a.ipynb. Gives the tab, the explorer's frame and the address."""
    cell = new_code_cell(f"import seq2seq\nseq2seq.{call}")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(new_notebook(cells=[cell], metadata=kernel), folder / "a.ipynb")
    with jupyterlab(folder) as address, new_tab(offline=False) as tab:
        tab.set_default_timeout(1000 * PATIENCE)
        tab.goto(address)
        tab.get_by_text("| Idle").wait_for()
        tab.locator(".jp-Cell .cm-content").click()
        tab.keyboard.press("Control+Enter")
        yield tab, tab.frame_locator(".jp-OutputArea :not(.explorer-copy) > iframe"), address


def test_the_explorer_is_live_and_a_saved_notebook_shows_its_last_state(tmp_path):
    path = tmp_path / "a.ipynb"
    with explorer_of('load_run("starter").explore()', tmp_path) as (tab, live, address):
        live.locator("#sentence").fill("I sing.")
        tab.keyboard.press("Enter")
        live.get_by_role("option", name="chante.").click()
        assert tab.locator("iframe:visible").count() == 1
        tab.screenshot(path=tmp_path / "live.png")

        def is_saved():
            tab.locator(".jp-Cell .cm-content").press("Control+s")
            return "Je chante." in path.read_text("utf-8")

        wait_for(is_saved, lambda seconds: tab.wait_for_timeout(3000 * seconds))
        copy = tmp_path / "b.ipynb"  # it gets a new kernel, which knows nothing of the widget
        copy.write_bytes(path.read_bytes())
        tab.goto(address.replace("a.ipynb", "b.ipynb") + "&reset")
        saved = tab.frame_locator(".explorer-copy iframe:visible")
        assert saved.locator(".translation").text_content() == "Je chante."
        tab.get_by_text("| Idle").wait_for()
        tab.wait_for_timeout(3000)
        tab.screenshot(path=tmp_path / "saved.png")


def test_the_buttons_that_lesson_5_tells_a_student_to_press(tmp_path):
    call = 'load_run("starter-fr-en").explore("Combien coûte cette chemise bleue ?")'
    with explorer_of(call, tmp_path) as (tab, live, _):
        live.get_by_text("How much is this blue shirt cost?").wait_for()
        live.get_by_role("button", name="Beam").click()
        live.get_by_label("Width").select_option("5")
        live.locator(".beam li").nth(4).wait_for()
        for name in ("Next step", "Next step", "Next step", "Previous step"):
            live.get_by_role("button", name=name).click()
        assert live.locator("output").text_content().startswith("Step 3 of")
        tab.screenshot(path=tmp_path / "beam.png")
        hypothesis = live.locator(".beam li", has_text="How much does")
        assert "log P" in hypothesis.text_content()
        hypothesis.get_by_role("button", name="Force").click()
        live.locator(".translation", has_text="How much does this blue shirt cost?").wait_for()
        live.locator("#sentence").fill("Il me manque.")
        tab.keyboard.press("Enter")
        live.get_by_role("option", name="manque.").wait_for()
        assert live.locator(".word.forced").count() == 0
        tab.screenshot(path=tmp_path / "typed.png")


def test_the_published_t5_translates_and_shows_its_self_attention(tmp_path):
    call = 'load_run("hf://google-t5/t5-small").explore("The house is small.", language="de")'
    with explorer_of(call, tmp_path) as (tab, live, _):
        live.get_by_text("Das Haus ist klein.").wait_for()
        live.locator("#language").select_option("fr")
        live.get_by_role("button", name="Translate").click()
        live.get_by_text("La maison est petite.").wait_for()
        tab.screenshot(path=tmp_path / "cross.png")
        live.locator(".kind").select_option("encoder")
        assert live.get_by_role("option", name="house").count() == 2
        live.locator(".keys").get_by_role("option", name="small.").click()
        live.get_by_role("button", name="Remove").click()
        live.locator(".fell", has_text="petite").wait_for()
        tab.screenshot(path=tmp_path / "removed.png")
