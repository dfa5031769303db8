"""Tables in LaTeX, to \\input into a paper. The user's names stay text."""

import re
import unicodedata

from lidartools.core.errors import printable
from lidartools.render.table import MARK, Entry, Page, Table

#: Names such as λ=0.1 are common in papers, and pdfLaTeX sets these letters only as mathematics.
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_SIGNS = {"→": "rightarrow", "≤": "leq", "≥": "geq", "≈": "approx", "\N{MINUS SIGN}": "mathord-"}


def _greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.title() if letter.isupper() else name.lower()


_ESCAPES = {
    **{letter: rf"$\{_greek_command(letter)}$" for letter in _GREEK},
    **{sign: rf"$\{command}$" for sign, command in _SIGNS.items()},
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\`{}",
    "±": r"$\pm$",
    MARK: r"$\dagger$",
}
#: Each does nothing in a document that has the package.
_WITHOUT_PACKAGES = [
    r"% Best with \usepackage{booktabs,graphicx}. These lines stand in for them.",
    r"\providecommand{\toprule}{\hline}",
    r"\providecommand{\midrule}{\hline}",
    r"\providecommand{\bottomrule}{\hline}",
    r"\providecommand{\rotatebox}[2]{#2}",
    r"\providecommand{\resizebox}[3]{#3}",
]
_SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
#: TeX cannot measure a box of over 5.7 m, and a float does not break across pages.
_MOST_ROWS = 45
_MOST_COLUMNS = 32
#: In characters. A column with longer text is set as paragraphs.
_LONGEST_LINE = 50


def as_latex(page: Page, whole: bool = False) -> str:
    """Every table, after a paragraph on what they rest on, or else the paper's table alone."""
    lines = [f"% {_text(line)}" for line in [page.title, *page.answers]]
    tables = [] if whole else [table for table in page.all_tables if table.for_paper]
    if tables:
        lines += [f"% {_text(note)}" for note in page.notes]
    else:
        tables = page.all_tables
        lines += map(_text, page.notes)
    lines += ["", *_WITHOUT_PACKAGES, ""]
    for table in tables:
        lines += _floats(table.without_bars())
    return "\n".join(lines)


def _text(text: str) -> str:
    escaped = "".join(_ESCAPES.get(character, character) for character in printable(text))
    return re.sub("-(?=-)", "-{}", escaped)


def _floats(table: Table) -> list[str]:
    """A table that is too large for one page goes on in further floats."""
    entries = table.entries()
    lines: list[str] = []
    caption = f"{table.title}. {table.note_with('The best is in bold.')}".strip()
    for top in range(0, max(len(entries), 1), _MOST_ROWS):
        for left in range(1, max(len(table.columns), 2), _MOST_COLUMNS):
            columns = [0, *range(len(table.columns))[left : left + _MOST_COLUMNS]]
            rows = range(len(entries))[top : top + _MOST_ROWS]
            if lines:
                lines.append(r"\clearpage")
            lines += _float(table, caption, _tabular(table, entries, rows, columns))
            caption = f"{table.title}, continued."
    return lines


def _float(table: Table, caption: str, tabular: list[str]) -> list[str]:
    environment = "table*" if table.is_wide else "table"
    lines = [rf"\begin{{{environment}}}[htbp]", r"\centering", rf"\caption{{{_text(caption)}}}"]
    if table.is_wide:
        lines += [r"\small", r"\setlength{\tabcolsep}{3pt}"]
    return [*lines, r"\smallskip", _SHRINK_TO_FIT, *tabular, "}", rf"\end{{{environment}}}", ""]


def _tabular(
    table: Table, entries: list[list[Entry]], rows: range, columns: list[int]
) -> list[str]:
    heads = [table.columns[column] for column in columns]
    alignment = "".join(_alignment(table, entries, column) for column in columns)
    headings = [
        rf"\multicolumn{{1}}{{c}}{{\rotatebox{{90}}{{{_text(name)}}}}}"
        if table.is_wide and style != "text"
        else _text(name)
        for name, style in heads
    ]
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", _row(headings), r"\midrule"]
    for row in rows:
        if row > rows.start and (row in table.marked) != (row - 1 in table.marked):
            lines.append(r"\midrule")
        lines += _body_rows([entries[row][column] for column in columns], table.is_wide)
    return [*lines, r"\bottomrule", r"\end{tabular}%"]


def _alignment(table: Table, entries: list[list[Entry]], column: int) -> str:
    if table.columns[column][1] != "text":
        return "r"
    is_long = any(len(row[column].text) > _LONGEST_LINE for row in entries)
    return r"p{0.5\linewidth}" if is_long else "l"


def _body_rows(entries: list[Entry], wide: bool) -> list[str]:
    """In a wide table spreads go below their values, since beside them they double its width."""
    values = [rf"\textbf{{{_text(e.text)}}}" if e.best else _text(e.text) for e in entries]
    doubts = [rf"{{\scriptsize {_text(e.doubt)}}}" if e.doubt else "" for e in entries]
    if wide and any(doubts):
        return [_row(values) + "[-2pt]", _row(doubts) + "[1pt]"]
    pairs = zip(values, doubts, strict=True)
    return [_row([rf"{value}\,{doubt}" if doubt else value for value, doubt in pairs])]


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
