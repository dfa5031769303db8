# The analysis of section II of Gao et al., "Are We Hungry for 3D LiDAR Data for Semantic
# Segmentation?" (arXiv 2006.04307), on any of its three datasets:
#
#   make -j3 KITTI=/data/semantickitti POSS=/data/semanticposs SEMANTIC3D=/data/semantic3d
#
# NAME.png has Figs. 2, 5, 6 and 16 for a dataset, distances.png has Figs. 7 and 8, and
# tables.txt has Tables II and III beside the published values. report.html has all but those.

# What SemanticKITTI's terrain counts as: ignore, vegetation or ground. The paper does not say.
# Table II's 2,505M points fit ignore, and the text's 27% ground fits vegetation.
TERRAIN = ignore

HERE := $(dir $(lastword $(MAKEFILE_LIST)))
OUT := terrain-$(TERRAIN)
PATH_OF_semantic3d := $(SEMANTIC3D)
PATH_OF_semantickitti := $(KITTI)
PATH_OF_semanticposs := $(POSS)
NAMES := $(foreach name,semantic3d semantickitti semanticposs,$(if $(PATH_OF_$(name)),$(name)))
DESCRIPTIONS := $(patsubst %,$(OUT)/%.h5,$(strip $(NAMES)))

ifeq ($(DESCRIPTIONS),)
$(error Give at least one of KITTI=, POSS= and SEMANTIC3D=)
endif
ifeq ($(filter ignore vegetation ground,$(TERRAIN)),)
$(error TERRAIN is ignore, vegetation or ground)
endif

.PHONY: all always
.DELETE_ON_ERROR:
.SECONDARY:

all: $(OUT)/tables.txt $(OUT)/report.html
	@cat $<

$(OUT):
	mkdir -p $@

$(OUT)/survey.yaml: $(HERE)survey.yaml | $(OUT)
	sed 's/^\( *$(TERRAIN): .*\)\]/\1, terrain]/' $< > $@

# Each is rewritten only when its text changes, so that another path or dataset redoes the work.
$(OUT)/%.path: always | $(OUT)
	@echo '$(PATH_OF_$*)' | cmp -s - $@ || echo '$(PATH_OF_$*)' > $@

$(OUT)/datasets: always | $(OUT)
	@echo '$(NAMES)' | cmp -s - $@ || echo '$(NAMES)' > $@

$(DESCRIPTIONS): $(OUT)/%.h5: $(OUT)/%.path $(OUT)/survey.yaml
	lidartools describe '$(PATH_OF_$*)' --from $* --labels $(OUT)/survey.yaml --format md \
	    -o $(OUT)/$*.json -o $(OUT)/$*.png -o $@ > $(OUT)/$*.md

$(OUT)/distances.h5: $(DESCRIPTIONS) $(OUT)/datasets
	lidartools distance $(DESCRIPTIONS) --format md \
	    -o $(OUT)/distances.png -o $@ > $(OUT)/distances.md

$(OUT)/report.html: $(DESCRIPTIONS) $(OUT)/distances.h5
	lidartools report $^ --title "The survey's analysis, with a reconstructed label set" -o $@

$(OUT)/tables.txt: $(HERE)beside_published.py $(DESCRIPTIONS) $(OUT)/datasets
	python3 $< $(DESCRIPTIONS:.h5=.json) > $@.tmp && mv $@.tmp $@
