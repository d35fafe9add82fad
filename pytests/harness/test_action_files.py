"""How a user's action file joins what exploring discovers, as docs/profiles.md describes it."""

import pytest
from builds import dangle
from extensions.packages import add_source, install

SOURCE = """
class _Drawer:
    def fill(self):
        return Lexicon("from a drawer")
def _open_drawer():
    return _Drawer()
class Glossary(Lexicon):
    pass
"""


@pytest.fixture
def doctor(tmp_path):
    """Gives the rows of `doctor --list` by label, for one action that gives the declared type."""
    build = install(tmp_path, "lexicon")
    add_source(build, SOURCE)

    def rows_for(declared, expression, status=0):
        (tmp_path / "mine.toml").write_text(
            f'[imports]\nwords = "import lexicon as words"\n[types]\n"{declared}" = {{}}\n'
            f'[[action]]\nname = "mine"\ngives = "{declared}"\npython = "$out = {expression}"\n'
        )
        done = dangle("doctor", *build.flags, "--actions", tmp_path / "mine.toml", "--list")
        assert done.returncode == status, done.stderr
        rows = {"note": []}
        for label, text in (line.split(maxsplit=1) for line in done.stdout.splitlines()):
            if not text.startswith("exploring the API stopped"):
                rows.setdefault(label, []).append(text)
        return rows

    return rows_for


@pytest.mark.parametrize("declared", ["lexicon.Glossary", "words.Glossary"])
def test_a_type_goes_by_its_printed_name_or_by_the_files_import(doctor, declared):
    rows = doctor(declared, "words.Glossary('English')")
    assert [name for name in rows["type"] if name.endswith(".Glossary")] == [declared]
    assert rows["note"] == []


def test_the_methods_of_a_type_that_only_an_action_gives_are_discovered(doctor):
    rows = doctor("lexicon._Drawer", "words._open_drawer()")
    assert any(action.startswith("lexicon._Drawer.fill/") for action in rows["on"])


def test_a_wrong_type_is_noted(doctor):
    notes = doctor("Words", "words.Lexicon('English')")["note"]
    assert notes == ["the action mine gave a words.Lexicon, but declares Words"]


def test_an_action_that_only_raises_is_noted(doctor):
    notes = doctor("words.Lexicon", "int('ten')", status=2)["note"]
    error = "ValueError: invalid literal for int() with base 10: 'ten'"
    assert notes == [f"the action mine raised {error}"]
