# Would more varied data help, or more of the same? Three experiments, and one report.html:
#
#   1. Across scenes:   train on each group of scenes and on their mix; test on each group.
#   2. Across datasets: the same, with whole datasets as the groups.
#   3. Across sizes:    train on nested subsets, with several seeds.
#
# Copy this file into an empty folder, with lidartools on PATH, and run `make`. With no settings it
# runs on synthetic data. On your own:
#
#   make DATA=/data/kitti SCENE_GROUPS='urban=00,05,07 rural=03,09,10' \
#        DATASETS='kitti=/data/kitti poss=/data/poss' OPTIONS.forest=
#
# `make experiment3` runs one alone. Make does not notice changed settings: `make clean` first.
# Paths must hold no spaces.

OUT ?= results
# For experiments 1 and 3. A group is NAME=SCENE,..., where a scene may be a pattern.
DATA ?= $(OUT)/streets.h5
SCENE_GROUPS ?= urban=*-urban rural=*-rural
# For experiment 2, as NAME=SOURCE.
DATASETS ?= streets=$(OUT)/streets.h5 campus=$(OUT)/campus.h5
LABELS ?= common
# Any of forest, pointnet2, squeezesegv2 and spg, or your own (see below).
MODELS ?= forest
SIZES ?= 0.125 0.25 0.5 0.75 1
# Counting from 0. Experiments 1 and 2 take CROSS_SEEDS, which are among them.
SEEDS ?= 0 1 2
CROSS_SEEDS ?= 0
# More options for `split`, such as --equal, and for `train`: OPTIONS.spg="--epochs 20 --resume".
SPLIT ?=
OPTIONS.forest ?= --trees 30 --samples 20000

# These two commands are all that the experiments know of a model. Each has $(SOURCES), the list of
# frames $(LIST) and $(SEED). One writes the file $@; the other reads it as $< and gives scores.
train = lidartools train $(SOURCES) --frames-from $(LIST) --labels $(LABELS) \
    --model $(MODEL) --seed $(SEED) $(OPTIONS.$(MODEL)) -o $@
score = lidartools predict $(SOURCES) --frames-from $(LIST) --model $< | lidartools evaluate $(SCORING)

# YOUR OWN MODEL goes here. Define train.NAME and score.NAME, and run `make MODELS='forest mine'`.
# In this sketch, both programs read HDF5, and infer.py writes each frame's classes, from 1, as
# SCENE/FRAME.npy in the folder that it is given.
#
# train.mine = $(as_hdf5) && python train.py $@.frames.h5 --seed $(SEED) --save $@
# score.mine = $(as_hdf5) && python infer.py $@.frames.h5 $< $@.out && \
#     lidartools evaluate $@.frames.h5 $@.out --prediction-ids class $(SCORING)

as_hdf5 = lidartools convert $(SOURCES) --frames-from $(LIST) --labels $(LABELS) -o $@.frames.h5
SCORING = $(addprefix --tag ,model=$(MODEL) seed=$(SEED) $(TAGS)) -o $@ > /dev/null

SHELL := bash
.SHELLFLAGS := -o pipefail -o noglob -c
.DELETE_ON_ERROR:
.PHONY: all experiment1 experiment2 experiment3 clean

comma := ,
names = $(foreach pair,$1,$(firstword $(subst =, ,$(pair))))
paths = $(foreach pair,$1,$(lastword $(subst =, ,$(pair))))

all: $(OUT)/report.html
experiment1 experiment2 experiment3: %: $(OUT)/%.json

$(OUT)/report.html: $(OUT)/experiment1.json $(OUT)/experiment2.json $(OUT)/experiment3.json
	lidartools report $^ --title 'Am I hungry for data?' -o $@

$(OUT)/experiment%.json:
	lidartools compare $^ -o $@ -o $(@:.json=.png)

$(OUT)/streets.h5:
	@mkdir -p $(@D)
	lidartools simulate --kinds urban,rural --scenes 8 --frames 4 --interval 3 --sensor vlp16 -o $@

$(OUT)/campus.h5:
	@mkdir -p $(@D)
	lidartools simulate --kinds campus --scenes 4 --frames 2 --interval 3 --sensor pandar40 --seed 1 -o $@

# experiment, sources, groups
define lists
$(OUT)/$1/lists: $(call paths,$2)
	@mkdir -p $$(@D)
	lidartools split $2 --labels $(LABELS) $(addprefix --group ,$3) --repeats $(words $(SEEDS)) \
	    --sizes $(subst $() ,$(comma),$(sort $(SIZES) 1)) $(SPLIT) -o $$@
endef

# experiment, sources, model, training set, size, seed, test sets
define run
stem := $(OUT)/$1/$3-$4-size$5-seed$6
$$(stem).h5: $(OUT)/$1/lists
	$$(or $$(train.$3),$$(train))
$$(stem).h5: LIST := $(OUT)/$1/lists/$4-train-size$5-seed$6.txt
scores := $$(patsubst %,$$(stem)-on-%.json,$7)
$$(scores): $$(stem)-on-%.json: $$(stem).h5
	$$(or $$(score.$3),$$(score))
$$(scores): LIST = $(OUT)/$1/lists/$$*-test.txt
$$(scores): TAGS = train=$4 test=$$* size=$5
$$(stem).h5 $$(scores): SOURCES := $2
$$(stem).h5 $$(scores): MODEL := $3
$$(stem).h5 $$(scores): SEED := $6
$(OUT)/experiment$1.json: $$(scores)
endef

# experiment, sources, groups, training sets, sizes, seeds
experiment = $(eval $(call lists,$1,$2,$3)) \
    $(foreach model,$(MODELS),$(foreach set,$4,$(foreach size,$5,$(foreach seed,$6, \
        $(eval $(call run,$1,$2,$(model),$(set),$(size),$(seed),$(call names,$3)))))))

by_dataset := $(foreach name,$(call names,$(DATASETS)),$(name)=$(name)/*)
$(call experiment,1,$(DATA),$(SCENE_GROUPS),$(call names,$(SCENE_GROUPS)) mix,1,$(CROSS_SEEDS))
$(call experiment,2,$(DATASETS),$(by_dataset),$(call names,$(DATASETS)) mix,1,$(CROSS_SEEDS))
$(call experiment,3,$(DATA),all=*,all,$(SIZES),$(SEEDS))

clean:
	rm -rf $(addprefix $(OUT)/,1 2 3 streets.h5 campus.h5 report.html \
	    $(foreach n,1 2 3,experiment$n.json experiment$n.png))
