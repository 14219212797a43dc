"""The translation of any text into ASCII that pdfLaTeX prints, with no package."""

import re
import unicodedata

SYMBOLS = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "−": "$-$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
    "∞": r"$\infty$",
    "°": r"$^\circ$",
    "†": r"\dag{}",
    "–": "--",
    "—": "---",
    "‘": "`",
    "’": "'",
    "“": "``",
    "”": "''",
}
# These letters have no accent to take off, and LaTeX has a command for each.
LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}
ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}
GREEK_NAMES = (
    r"\alpha \beta \gamma \delta \epsilon \zeta \eta \theta \iota \kappa \lambda \mu \nu \xi o \pi \rho \varsigma"
    r" \sigma \tau \upsilon \phi \chi \psi \omega"
    r" A B \Gamma \Delta E Z H \Theta I K \Lambda M N \Xi O \Pi P \Sigma T \Upsilon \Phi X \Psi \Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξοπρςστυφχψωΑΒΓΔΕΖΗΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩ", GREEK_NAMES.split(), strict=True))
# A hyphen that starts a number, as in "[-0.5" or "q=-1", is its sign.
SIGN_OF_A_NUMBER = re.compile(r"(?<![\w.])-(?=\d)")


def latex_text(text: str) -> str:
    r"""The text on one line, as LaTeX. A character that LaTeX cannot print is given by its code point.

    Example:
        >>> print(latex_text("η_1 = -5%"))
        $\eta$\_1 = $-$5\%
    """
    line = unicodedata.normalize("NFC", " ".join(text.split()))
    escaped = "".join(map(_latex_character, SIGN_OF_A_NUMBER.sub("−", line)))
    # After the end of a row or a rule, a bracket or a star would be read as its option.
    return "{}" + escaped if escaped.startswith(("[", "*", "(")) else escaped


def _latex_character(character: str) -> str:
    if character in SYMBOLS:
        return SYMBOLS[character]
    if character in LETTERS:
        return f"\\{LETTERS[character]}{{}}"
    if character in GREEK:
        return f"${GREEK[character]}$"
    if character.isascii() and character.isprintable():
        return character
    # Unicode splits é into e and its accent, and turns the micro sign into μ and ² into 2.
    parts = unicodedata.normalize("NFKD", character)
    if parts == character:
        return f"U+{ord(character):04X}"
    if len(parts) == 2 and parts[1] in ACCENTS:
        letter = _latex_character(parts[0])
        return f"\\{ACCENTS[parts[1]]}{{{letter}}}" if parts[0].isascii() else letter
    plain = "".join(map(_latex_character, parts))
    return rf"\textsuperscript{{{plain}}}" if unicodedata.decomposition(character).startswith("<super>") else plain
