# Label a recording from rounds of questions, and draw the labels' quality against the answers.
#
# Copy this folder, with lidartools on PATH, and run `make`. With no settings it is an experiment on
# synthetic data: --truth answers, and asking at random is drawn beside asking with care.
#
#   make DATA=/data/kitti OPTIONS='--split train' COUNT=400 ROUNDS=10
#
# To answer yourself, add WHO=person. Make writes a page, and waits for the CSV file that it saves.
# Stop it whenever you like: the same command goes on from there, also with more ROUNDS.
#
#   make WHO=person DATA=drive.h5 OPTIONS='--label-set semantickitti' COUNT=400
#
# Make does not notice other changed settings: `make clean` first, which keeps a person's answers.
# Paths must hold no spaces.

OUT ?= results
DATA ?= $(OUT)/streets.h5
# For every command that reads DATA.
OPTIONS ?=
# truth or person.
WHO ?= truth
ROUNDS ?= 5
# Questions in a round.
COUNT ?= 100
SEED ?= 0
# With WHO=truth, the ways of asking. The last round of the first makes labelled.h5.
METHODS ?= active random
# With WHO=person, random questions whose answers teach nothing, and only measure the quality.
CHECKS ?= 100
# One that can import lidartools.
PYTHON ?= python3

SHELL := bash
.SHELLFLAGS := -o pipefail -o noglob -c
.DELETE_ON_ERROR:
.SECONDEXPANSION:
.PHONY: all clean

here := $(dir $(lastword $(MAKEFILE_LIST)))
rounds := $(shell seq $(ROUNDS))
# The files in a folder up to a round, and before it.
up_to = $(patsubst %,$1/round%.csv,$(wordlist 1,$2,$(rounds)))
before = $(filter-out %/round$2.csv,$(call up_to,$1,$2))

ask = lidartools ask $(DATA) $(OPTIONS)
annotate = lidartools annotate $(DATA) $(OPTIONS) --replace --seed $(SEED) \
    $(addprefix --answers ,$(filter $(OUT)/$(FOLDER)/%.csv,$^))

all: $(OUT)/quality.png $(OUT)/labelled.h5

$(OUT)/streets.h5:
	@mkdir -p $(@D)
	lidartools simulate --kinds urban --scenes 2 --frames 4 --sensor vlp16 -o $@

ifeq ($(WHO),truth)

folders := $(METHODS)
score = lidartools evaluate $(DATA) $@.h5 $(OPTIONS) --prediction-field label -o $@ > /dev/null

define answers_from_truth
$(call up_to,$(OUT)/$1,$(ROUNDS)): $(OUT)/$1/round%.csv: \
        $$$$(call before,$(OUT)/$1,$$$$*) | $(DATA)
	@mkdir -p $$(@D) && rm -f $$@
	$(ask) --count $(COUNT) --seed $(SEED) --method $1 --truth $$(addprefix --answers ,$$^) -o $$@
endef
$(foreach method,$(METHODS),$(eval $(call answers_from_truth,$(method))))

else ifeq ($(WHO),person)

folders := answers
checks := $(OUT)/check.csv
score = $(PYTHON) $(here)agreement.py $@.h5 $(checks) > $@
answered := $(checks) $(call up_to,$(OUT)/answers,$(ROUNDS))

# What follows | is only needed to exist, so nothing that a person has begun on is made again.
$(OUT)/check.html: | $(DATA)
	@mkdir -p $(OUT)/answers
	$(ask) --count $(CHECKS) --seed $$(($(SEED) + 1000)) --method random -o $@

$(rounds:%=$(OUT)/round%.html): $(OUT)/round%.html: \
        | $(DATA) $(checks) $$(call before,$(OUT)/answers,$$*)
	@mkdir -p $(OUT)/answers
	$(ask) --count $(COUNT) --seed $(SEED) \
	    $(addprefix --answers ,$(call before,$(OUT)/answers,$*)) -o $@

.PRECIOUS: $(answered)
$(answered): | $(OUT)/$$(basename $$(@F)).html
	@echo "Open $| in a browser, and move the file that it saves to $@. Waiting for it."
	@until [ -s $@ ]; do sleep 1; done

else
$(error WHO is truth or person)
endif

define scores_of
$(rounds:%=$(OUT)/scores/$1-%.json): FOLDER := $1
$(rounds:%=$(OUT)/scores/$1-%.json): $(OUT)/scores/$1-%.json: \
        $$$$(call up_to,$(OUT)/$1,$$$$*) $(checks)
	@mkdir -p $$(@D)
	$$(annotate) -o $$@.h5
	$$(score)
	@rm $$@.h5
endef
$(foreach folder,$(folders),$(eval $(call scores_of,$(folder))))

$(OUT)/quality.png: $(foreach round,$(rounds),$(folders:%=$(OUT)/scores/%-$(round).json))
	$(PYTHON) $(here)quality.py $(OUT) $(ROUNDS) $(folders)

$(OUT)/labelled.h5: FOLDER := $(firstword $(folders))
$(OUT)/labelled.h5: $(call up_to,$(OUT)/$(firstword $(folders)),$(ROUNDS))
	$(annotate) -o $@

clean:
	rm -rf $(addprefix $(OUT)/,active random scores streets.h5 labelled.h5 quality.png quality.csv)
