import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from humdex.demo.tunes import write_songs
from tests.terminal import Terminal
from tests.virtual_microphone import PROGRAMS, VirtualMicrophone, virtual_microphone

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell and terminal")


@pytest.fixture(scope="module")
def demo(run_humdex, tmp_path_factory):
    """The folder in which the demo ran with a display but no terminal, and what it printed."""
    folder = tmp_path_factory.mktemp("cwd")
    result = run_humdex("demo", "Zoë's demo", cwd=folder, env={"DISPLAY": ":9", "BROWSER": "false"})
    assert result.returncode == 0, result.stderr
    return folder, result.stdout


def test_the_demo_finds_its_hum_and_ends(demo):
    first_row = next(line for line in demo[1].splitlines() if line.split()[:1] == ["1"])
    assert "Ode to Joy" in first_row


@posix_only
def test_the_printed_commands_work(demo, run_humdex):
    folder, output = demo
    lines = output.partition("What to try next\n")[2].splitlines()
    commands = [shlex.split(line) for line in lines if not line.strip().startswith("#")]
    assert all(shutil.which(command[0]) or (folder / command[0]).exists() for command in commands)
    finite = [command[1:] for command in commands if command[1] not in ("hum", "serve")]
    expected = ["1  Twinkle", "1  Greensleeves", "1  Frère Jacques", "Top 1      1.000", "nothing has changed"]
    for arguments, text in zip(finite, expected, strict=True):
        result = run_humdex(*arguments, cwd=folder)
        assert text in result.stdout, (arguments, result)


def test_the_users_changes_survive_another_run(tmp_path):
    (tmp_path / "songs.csv").write_text("path,title\nmine.mid,Mine\n")
    write_songs(tmp_path)
    assert (tmp_path / "songs.csv").read_text() == "path,title\nmine.mid,Mine\n"
    assert (tmp_path / "ode-to-joy.mid").exists()


@pytest.fixture
def in_terminal(demo, humdex_program, tmp_path):
    """Starts the demo on a terminal, with no display and with every sound device hidden."""
    if sys.platform != "linux":
        pytest.skip("hides the display and the sound devices as Linux allows")
    (tmp_path / "alsa.conf").write_text("pcm.default { type pulse }")
    hidden = {**VirtualMicrophone(tmp_path).variables(), "DISPLAY": "", "WAYLAND_DISPLAY": ""}  # never started
    command = [humdex_program, "demo", str(demo[0] / "Zoë's demo")]
    with ExitStack() as stack:
        yield lambda **variables: stack.enter_context(closing(Terminal(command, hidden | variables)))


def test_a_terminal_alone_does_not_make_it_wait(in_terminal):
    terminal = in_terminal()
    assert terminal.shows("What to try next", 90)
    assert terminal.process.wait(30) == 0


def test_with_a_display_it_opens_the_page_until_a_key_is_pressed(in_terminal, tmp_path):
    opened = tmp_path / "opened"
    terminal = in_terminal(DISPLAY=":9", BROWSER=f"sh -c 'echo %s >{opened}'")
    assert terminal.shows("press a key", 90)
    with build_opener(ProxyHandler({})).open(opened.read_text().strip()) as page:
        assert b"<title>" in page.read()
    for _ in range(100):  # a key that comes before the demo is listening is dropped
        terminal.press("q")
        with suppress(subprocess.TimeoutExpired):
            terminal.process.wait(0.3)
            break
    assert terminal.process.returncode == 0


def test_with_a_microphone_it_invites_a_hum_and_finds_it(in_terminal, require, hum):
    require(*PROGRAMS)
    clip = hum("amazing-grace")
    with virtual_microphone() as microphone:
        terminal = in_terminal(**microphone.variables(), TERM="dumb")
        assert terminal.shows("Your turn", 90)
        terminal.press("\n")
        assert terminal.shows("Hum now")
        with microphone.hearing(clip):
            assert terminal.shows("1  Amazing Grace")
        assert terminal.process.wait(30) == 0
