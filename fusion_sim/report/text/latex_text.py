r"""Users' text as LaTeX that prints it as typed, under pdfLaTeX and with no package.

>>> print(escaped("50% of θ₁ ≥ x̄"))
50\% of $\theta$\textsubscript{1} $\geq$ \={x}
"""

import re
import unicodedata

from fusion_sim.core.problems import printable

# pdfLaTeX has Greek in mathematics only, and there only the letters that differ from Latin.
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_SYMBOLS = """
    ς varsigma  ϑ vartheta  ϕ phi  ϵ epsilon  ϖ varpi  ϱ varrho  µ mu  ∆ Delta  ℓ ell  ℘ wp  ℵ aleph
    ∅ emptyset  ∈ in  ∉ notin  ∋ ni  ∩ cap  ∪ cup  ⋂ bigcap  ⋃ bigcup  ∖ setminus
    ⊂ subset  ⊃ supset  ⊆ subseteq  ⊇ supseteq  ⊑ sqsubseteq  ⊒ sqsupseteq  ⊓ sqcap  ⊔ sqcup
    ⊕ oplus  ⊖ ominus  ⊗ otimes  ⊘ oslash  ⊙ odot  ⊎ uplus  ∧ wedge  ∨ vee  ¬ neg  ⊤ top  ⊥ bot
    ± pm  ∓ mp  × times  ÷ div  ⋅ cdot  ∙ bullet  ∘ circ  ∗ ast  ⋆ star  ⋄ diamond  △ triangle
    ≤ leq  ≥ geq  ⩽ leq  ⩾ geq  ≠ neq  ≈ approx  ≡ equiv  ∼ sim  ≃ simeq  ≅ cong  ∝ propto
    ≪ ll  ≫ gg  ≺ prec  ≻ succ  ∣ mid  ∥ parallel  ⊢ vdash  ⊨ models  ∠ angle
    ∞ infty  ∂ partial  ∇ nabla  ∑ sum  ∏ prod  ∫ int  √ surd  ∀ forall  ∃ exists  ⋯ cdots
    → rightarrow  ← leftarrow  ↔ leftrightarrow  ↑ uparrow  ↓ downarrow  ↦ mapsto
    ⇒ Rightarrow  ⇐ Leftarrow  ⇔ Leftrightarrow  ⟨ langle  ⟩ rangle
    ⌊ lfloor  ⌋ rfloor  ⌈ lceil  ⌉ rceil
""".split()  # noqa: SIM905 (as a list it would take a line for each word)
_ACCENTS = {
    unicodedata.lookup(f"COMBINING {name}"): command
    for name, command in {
        **{"GRAVE ACCENT": "`", "ACUTE ACCENT": "'", "CIRCUMFLEX ACCENT": "^", "TILDE": "~"},
        **{"MACRON": "=", "OVERLINE": "=", "BREVE": "u", "DOT ABOVE": ".", "DIAERESIS": '"'},
        **{"RING ABOVE": "r", "DOUBLE ACUTE ACCENT": "H", "CARON": "v", "DOT BELOW": "d"},
        **{"CEDILLA": "c", "OGONEK": "k", "MACRON BELOW": "b"},
    }.items()
}
# For characters that Unicode defines as another in some style, such as ² and ℝ.
_STYLES = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript", "<font>": r"\textbf"}


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return f"$\\{name.title() if letter.isupper() else name.lower()}$"


_COMMANDS = {
    **{each: f"\\{each}" for each in "#$%&_{}"},
    **{each: f"{{{each}}}" for each in "[]*"},  # the `\\` of the row above would take these
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "′": "$'$",
    **_LIKE_LATIN,
    **{letter: _greek(letter) for letter in _GREEK},
    **{sign: f"$\\{name}$" for sign, name in zip(_SYMBOLS[::2], _SYMBOLS[1::2], strict=True)},
}
_WITH_ITS_MARKS = re.compile(".[\u0300-\u036f]*", re.DOTALL)
_LAST_LATIN = "\u017f"  # LaTeX knows the accented letters up to here


def escaped(text: str) -> str:
    """A character of any other script stays as it is, for XeLaTeX or LuaLaTeX."""
    composed = unicodedata.normalize("NFC", printable(text))
    written = _WITH_ITS_MARKS.sub(lambda found: _character(found[0]), composed)
    return re.sub(r"([-',])(?=\1)", r"\1{}", written)  # doubled, these would become one sign


def _character(typed: str) -> str:
    if typed in _COMMANDS or (len(typed) == 1 and typed <= _LAST_LATIN):
        return _COMMANDS.get(typed, typed)
    base, *marks = list(unicodedata.normalize("NFD", typed))
    style, _, _ = unicodedata.decomposition(base).partition(" ")
    if style in _STYLES and not marks:
        return f"{_STYLES[style]}{{{escaped(unicodedata.normalize('NFKC', base))}}}"
    if not (base.isascii() or base in _COMMANDS) or not set(marks) <= _ACCENTS.keys():
        return _COMMANDS.get(typed[0], typed[0]) + typed[1:]
    written = _COMMANDS.get(base, base)
    for mark in marks:
        written = f"\\{_ACCENTS[mark]}{{{written}}}"
    return written
