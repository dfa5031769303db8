# A tour of lidartools on synthetic data. `make demo` runs it in demo/, with lidartools on PATH.
# What each command prints is kept in a .txt file.
SHELL := bash
.SHELLFLAGS := -o pipefail -c
.DELETE_ON_ERROR:
.PHONY: all

CLASSES := --label-set semantickitti

all: report.html questions.html
	@echo
	@echo "Open $(CURDIR)/report.html. Beside it, answer questions.html and review suspects.html."
	@echo "The data is synthetic, and easier than real scans: these scores say nothing of those."

report.html: description.h5 distances.h5 forest.scores.h5 labelling.scores.h5 audit.h5
	@echo "Writing the report"
	@lidartools report description.h5 distances.h5 "a forest=forest.scores.h5" \
	    "labels from 400 answers=labelling.scores.h5" audit.h5 \
	    --title "A demonstration on synthetic data" -o $@

# What do the drives hold, and how alike are they?

drives.h5:
	@echo "Simulating eight drives"
	@lidartools simulate --scenes 8 --frames 3 --interval 3 --sensor hdl32e -o $@

description.h5: drives.h5
	@echo "Describing them"
	@lidartools describe $< --format table -o $@ > description.txt

distances.h5: description.h5
	@lidartools distance $< -o $@ > distances.txt

# What does a model score, and where does it fail?

forest.h5: drives.h5
	@echo "Training a forest, and scoring it"
	@lidartools train $< --split train --labels common --trees 30 --samples 30000 -o $@

forest.scores.h5: drives.h5 forest.h5
	@lidartools predict $< --split valid --model forest.h5 \
	    | lidartools evaluate --by range --by region -o $@ > forest.txt

# How good are the labels from a few answers? The simulation's own labels give the answers.

truth.h5:
	@lidartools simulate --scenes 1 --frames 5 --interval 0.2 --sensor vlp16 --seed 1 -o $@

unlabelled.h5: truth.h5
	@lidartools convert $< --drop label,raw_label,instance -o $@

answers/round1.csv: truth.h5
	@echo "Labelling another drive from 400 answers"
	@mkdir -p answers
	@lidartools ask $< --count 200 --truth -o $@

answers/round2.csv: truth.h5 answers/round1.csv
	@lidartools ask $< --count 200 --truth --answers answers/round1.csv -o $@

labelled.h5: unlabelled.h5 answers/round2.csv
	@lidartools annotate $< $(CLASSES) --answers answers/ -o $@

labelling.scores.h5: truth.h5 labelled.h5
	@lidartools evaluate $^ -o $@ > labelling.txt

questions.html: unlabelled.h5 answers/round2.csv
	@lidartools ask $< $(CLASSES) --count 20 --answers answers/ -o $@

# Which of those labels are probably wrong?

audit.h5: labelled.h5
	@echo "Auditing those labels"
	@lidartools audit $< --evidence neighbours,objects,frames --count 20 -o $@ -o suspects.html > audit.txt
