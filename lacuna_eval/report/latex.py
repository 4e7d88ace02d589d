"""A comparison's table as LaTeX, which compiles alone and can also be `\\input` into a paper."""

import unicodedata
from collections.abc import Sequence

from lacuna_eval.report.columns import HIGHER, LOWER, Column, verdict_of
from lacuna_eval.report.pools import Pool
from lacuna_eval.report.templates import render

_GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
    *("lambda", "mu", "nu", "xi", "mathit{o}", "pi", "rho", "varsigma", "sigma", "tau"),
    *("upsilon", "phi", "chi", "psi", "omega"),
)
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "-": "-{}"},
    **{'"': r"\texttt{\char34}", "`": r"\textasciigrave{}", "ß": r"\ss{}", "ø": r"\o{}"},
    **{"±": r"$\pm$", "\N{MULTIPLICATION SIGN}": r"$\times$"},
    **{LOWER: r"$\downarrow$", HIGHER: r"$\uparrow$"},
    **{chr(0x3B1 + place): f"$\\{name}$" for place, name in enumerate(_GREEK)},
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def escaped(text: str) -> str:
    """Keep text as text. A letter that pdfLaTeX has no font for is given by its code."""

    def character(sign: str) -> str:
        parts = unicodedata.normalize("NFD", sign)
        if sign in _SIGNS or (sign.isascii() and sign.isprintable()):
            return _SIGNS.get(sign, sign)
        if parts[0].isascii() and (accent := _ACCENTS.get(parts[1:])):
            return f"\\{accent}{{{parts[0]}}}"
        return f"[U+{ord(sign):04X}]"

    return "".join(map(character, " ".join(unicodedata.normalize("NFC", text).split())))


def latex_table(pools: Sequence[Pool], columns: Sequence[Column], caption: str) -> str:
    def cell(numbers: list[str], has_intervals: bool) -> str:
        if not numbers:
            return "--"
        mean, *ends = (each.replace("e", r"\mathrm{e}") for each in numbers)
        if ends:
            return "${}_{{\\,{}}}^{{\\,{}}}$".format(mean, *ends)
        return f"${mean}_{{\\,\\phantom{{{mean}}}}}$" if has_intervals else f"${mean}$"

    with_intervals = [any(pool.interval(each.name) for pool in pools) for each in columns]

    def row(pool: Pool) -> list[str]:
        cells = map(cell, (each.cell(pool) for each in columns), with_intervals)
        name = escaped(pool.name) if pool.seeds else rf"\textit{{{escaped(pool.label)}}}"
        return [name, str(len(pool.seeds) or ""), *cells, escaped(verdict_of(pool))]

    headings = [escaped(f"{each.heading} {each.arrow}") for each in columns]
    letters = sum(max(len(each.heading) + 3, 10) for each in columns)
    letters += max(len(pool.name) for pool in pools) + max(len(verdict_of(p)) for p in pools)
    return render(
        "comparison.tex",
        header=["Method", "Seeds", *headings, "Verdict"],
        methods=[row(pool) for pool in pools if pool.seeds],
        references=[row(pool) for pool in pools if not pool.seeds],
        caption=escaped(caption),
        width=round(4 + 0.2 * letters),
        height=round(5 + 0.55 * len(pools)),
    )
