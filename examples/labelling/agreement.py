"""How often labels agree with a person's answers to random questions, which taught them nothing.

Usage: agreement.py LABELLED.h5 CHECK.csv
"""

import json
import sys

import lidartools
from lidartools.sources.answers import read_answers

labelled, file = sys.argv[1:]
source = lidartools.open(labelled).source()
checks = read_answers([file], source).given
if not len(checks):
    sys.exit(f"{file} holds no answers to measure the labels by")

right = 0
for frame in source.frames:
    if len(rows := checks.rows_of(frame)):
        labels = frame.open().whole(["label"])["label"]
        right += int((labels[checks.point[rows]] == checks.label[rows]).sum())
print(json.dumps({"accuracy": right / len(checks), "checks": len(checks)}))
