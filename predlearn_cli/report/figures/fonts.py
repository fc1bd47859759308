"""Fonts for labels in any script."""

from collections.abc import Iterator

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry
from matplotlib.ft2font import FT2Font

USUAL = "DejaVu Sans"  # which comes with matplotlib


def families_for(text: str) -> list[str]:
    """The usual font, then as few of the machine's as have the characters that it lacks."""
    wanted = {character for character in text if character.isprintable() and not character.isascii()}
    if wanted:
        wanted -= _drawn_by(FT2Font(font_manager.findfont(USUAL)), wanted)
    offers = list(_offers(wanted)) if wanted else []
    families = [USUAL]
    while offers := [(entry, drawn & wanted) for entry, drawn in offers if drawn & wanted]:
        entry, drawn = min(offers, key=lambda offer: (-len(offer[1]), _oddness(offer[0])))
        if entry.name not in font_manager.get_font_names():  # installed since matplotlib made its list
            font_manager.fontManager.addfont(entry.fname)
        families.append(entry.name)
        wanted -= drawn
    return families


def _offers(wanted: set[str]) -> Iterator[tuple[FontEntry, set[str]]]:
    for file in font_manager.findSystemFonts():
        try:
            font = FT2Font(file)
            drawn = _drawn_by(font, wanted)
            if drawn and "lastresort" not in font.postscript_name.lower():  # which has a box for every character
                yield font_manager.ttfFontProperty(font), drawn
        except (OSError, RuntimeError):  # a damaged font, or one of bitmaps
            continue


def _drawn_by(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}


def _oddness(entry: FontEntry) -> tuple[bool, bool, bool, int, str]:
    """Least for a regular sans-serif face."""
    return entry.style != "normal", entry.weight != 400, "Sans" not in entry.name, len(entry.name), entry.fname
