# A tour of lidartools on synthetic data. `make demo` runs it in demo/, with lidartools on PATH.
SHELL := bash
.SHELLFLAGS := -o pipefail -c
.DELETE_ON_ERROR:
.PHONY: all

# awk takes the first two paragraphs: the title and the findings.
all: frame.png report.html
	@echo
	@awk -v RS= 'NR <= 2' scores.txt
	@echo
	@echo "Open $(CURDIR)/report.html, and click \"Regions in 3D\" to see where the model fails."
	@echo "The tables are in scores.txt and distances.txt."
	@echo "The data is synthetic, and easier than real scans: these scores say nothing of those."

drives.h5:
	lidartools simulate --scenes 8 --frames 4 --interval 2 --sensor hdl32e -o $@

distances.h5: drives.h5
	lidartools convert $< | lidartools voxelize --size 0.5 \
	    | lidartools describe -o description.h5 | lidartools distance -o $@ > distances.txt

forest.h5: drives.h5
	lidartools train $< --split train --labels common --trees 40 --samples 40000 -o $@

predicted.h5: drives.h5 forest.h5
	lidartools predict $< --split valid --model forest.h5 -o $@

scores.h5: predicted.h5
	lidartools evaluate $< --by range --by region -o $@ > scores.txt

frame.png: predicted.h5
	lidartools project-range $< --frames 0 --rows beams | lidartools view --color prediction -o $@

report.html: distances.h5 scores.h5
	lidartools report description.h5 $^ --title "A demonstration on synthetic data" -o $@
