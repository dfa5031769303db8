"""The sections of a comparison that say what models keep of their scores on corrupted frames."""

from lidartools.core.tally import Summary
from lidartools.render.results.model_table import percent, trained_name
from lidartools.render.results.scores import NAMES
from lidartools.render.table import Section, Style, Table


def sections(summary: Summary) -> list[Section]:
    by_test: dict[str, list[Summary]] = {}
    for row in summary["resilience"]:
        by_test.setdefault(row["test"], []).append(row)
    findings, overviews, details = [], [], []
    for test, rows in by_test.items():
        where = f" on {test}" if len(summary["tests"]) > 1 else ""
        findings += _findings(summary, rows, where)
        overviews.append(_overview(summary, rows, where))
        details.append(_by_level(summary, rows, where))
    return [
        Section("Resilience", findings, overviews),
        Section("Levels of corruption", [], details),
    ]


def _findings(summary: Summary, rows: list[Summary], where: str) -> list[str]:
    rated = [row for row in rows if row["mean_resilience_rate"] is not None]
    if not rated:
        return []
    best = max(rated, key=lambda row: row["mean_resilience_rate"])
    rate, metric = percent(best["mean_resilience_rate"]), NAMES[summary["metric"]]
    finding = (
        f"Under corruption, {trained_name(summary, best)} keeps {rate}% of its {metric}{where}"
    )
    if len(rated) > 1:
        finding += ", the most of any model"
    rates = {name: own["resilience_rate"] for name, own in best["by_corruption"].items()}
    if len(rates) > 1:
        worst = min(rates, key=rates.__getitem__)
        finding += f". It keeps least under {worst}: {percent(rates[worst])}%"
    return [f"{finding}."]


def _overview(summary: Summary, rows: list[Summary], where: str) -> Table:
    names, metric = list(rows[0]["by_corruption"]), NAMES[summary["metric"]]
    means = {"mRR": "mean_resilience_rate"}
    note = (
        f"Each corruption has the mean {metric} of its levels. "
        "mRR is their mean share of the clean score."
    )
    if len(rows) > 1:
        means["mCE"] = "mean_corruption_error"
        note += (
            f" mCE is their mean error beside that of {trained_name(summary, rows[0])}, "
            "which was given first; lower is better."
        )
    if any(own["mean"] is None for row in rows for own in row["by_corruption"].values()):
        note += " A model that lacks a level, or a seed of one, has no mean there."
    columns: list[tuple[str, Style]] = [("model", "text")]
    columns += [(name, "percent") for name in (*means, "clean", *names)]
    body = [
        [
            trained_name(summary, row),
            *(row[key] for key in means.values()),
            row["clean"],
            *(row["by_corruption"].get(name, {}).get("mean") for name in names),
        ]
        for row in rows
    ]
    return Table(f"Resilience{where}, in percent", columns, body, note, main=True, for_paper=True)


def _by_level(summary: Summary, rows: list[Summary], where: str) -> Table:
    columns: list[tuple[str, Style]] = [("corruption", "text"), ("level", "text")]
    columns += [(trained_name(summary, row), "percent") for row in rows]
    body: dict[tuple[str, str], list[float | None]] = {}
    for number, row in enumerate(rows):
        for name, own in row["by_corruption"].items():
            for level, score in own["levels"].items():
                body.setdefault((name, level), [None] * len(rows))[number] = score
    title = f"{NAMES[summary['metric']]} at each level{where}, in percent"
    return Table(title, columns, [[*names, *scores] for names, scores in body.items()])


def records(summary: Summary) -> list[Summary]:
    """Rows for a spreadsheet. Their metrics are named apart from those of clean scores."""
    found = []
    for row in summary["resilience"]:
        run = {key: row[key] for key in ("model", "train", "test")}
        for key in ("mean_resilience_rate", "mean_corruption_error"):
            found.append(run | {"metric": key, "mean": row[key]})
        for name, own in row["by_corruption"].items():
            under = run | {"corruption": name}
            for key in ("resilience_rate", "corruption_error"):
                found.append(under | {"metric": key, "mean": own[key]})
            for level, score in own["levels"].items():
                metric = f"corrupted_{summary['metric']}"
                found.append(under | {"level": level, "metric": metric, "mean": score})
    return [record for record in found if record["mean"] is not None]
