"""The guide from logits to a paper's table runs as it is written."""

import re
from pathlib import Path

import numpy as np
from support import ROOT, run, shell

GUIDE = (ROOT / "docs/paper.md").read_text()
#: Starting Python for each of the guide's commands would take most of the time.
IN_ONE_PROCESS = 'lidartools() { printf "%s\\0" "$@" >> commands; echo >> commands; }\n'


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def test_the_guide_leads_to_the_table_of_the_logits():
    names, printed = {}, ""
    exec(*blocks("python"), names)
    for block in blocks("sh"):
        shell(f"rm -f commands\n{IN_ONE_PROCESS}{block}")
        for line in Path("commands").read_text().splitlines():
            printed += run(*line.split("\0")[:-1]).stdout

    frames, scores = names["frames"], []
    truth = np.concatenate([frame["label"] for frame in frames])
    for seed in range(3):
        logits = [np.load(f"logits/ours-{seed}/{key}.npy") for key in frames.keys]
        true, found = truth[truth > 0], np.concatenate(logits).argmax(axis=1)[truth > 0] + 1
        ious = [np.mean((true == found)[(true == c) | (found == c)]) for c in range(1, 20)]
        scores.append(100 * np.mean(ious))
    table = Path("table.tex").read_text()
    assert rf"ours & \textbf{{{np.mean(scores):.1f}}}" in table and "Earlier work" in table
    assert all(Path(f"{name}.pdf").stat().st_size for name in ("reliability", "classes"))
    assert f"ours has {np.mean(scores):.1f}% mIoU" in printed
