# Sets up .venv on first use and calls the command line, which lands in .venv/bin/ascend-cosim.

define HELP
make sim TEST=allgather   run a workload, a .py program, a C++ project, a ccu-case .json file
                          or a .py file of cocotb tests
    SIM=icarus CHIP=910B1 PES=4 SIZE=4K SEED=1 PARAMS="a=1 b=2" WAVES=1
    RTL="transport.tags=32"
make waves TEST=allgather open the run's waveform in GTKWave
make block UNITS=ffts     run a unit's block benches; TEST picks cocotb tests by name
    TEST=overflow SIM=verilator SEED=7 RTL="ffts.blocks=4" WAVES=1
make test                 run the test suite
make test-long            run the tests that take minutes each
make lint                 run ruff, clang-format, mypy and import-linter
make regress              run every workload by seed and simulator, then the bug gallery
    SEEDS=100 SIM=verilator TEST=allgather JOBS=4 SCHEDULER=tcp://host:8786
make testplan | coverage | formal | mutate | synth   measure the RTL
    UNITS="ffts udma" SEED=2 JOBS=4 UPDATE=1
make records              say which recorded figures are of other RTL than today's
make bench                measure speed and hardware rates; PARTS="rates limit" picks some
make setup                install everything now, rather than on first use
make lock                 choose new versions for the lock files
make clean                delete build/
endef

PYTHON ?= python3
BIN := .venv/bin
CLI := $(BIN)/ascend-cosim

# Conda's compilers export a SIZE of their own.
ifeq ($(origin SIZE),environment)
SIZE :=
endif

# The user's text reaches the shell as environment variables, so neither make nor the shell
# evaluates it. The original names are hidden, since cocotb and Verilator's make read some of them.
SETTINGS := PARTS TEST SIM CHIP PES SIZE SEED PARAMS RTL WAVES SEEDS JOBS SCHEDULER UNITS UPDATE
$(foreach name,$(SETTINGS),$(eval export ARG_$(name) := $$(value $(name))))
unexport $(SETTINGS)
MAKEOVERRIDES :=

# $(call option,--pes=,PES) is the word --pes=VALUE if PES is set, and nothing otherwise.
option = $${ARG_$(2):+"$(1)$$ARG_$(2)"}
TARGET := "$${ARG_TEST:-allgather}"
# $(call flag,--waves,WAVES) is the word --waves if WAVES is on.
flag = $$(case "$$ARG_$(2)" in (""|0|no|false) ;; (*) echo $(1);; esac)
CPP_FOLDERS := pymodels examples tests tb/ascend_dev
SIGNOFF := testplan coverage formal mutate synth records

.PHONY: bench block help sim waves test test-long lint regress setup lock clean $(SIGNOFF)

help:
	@$(info $(HELP)):

sim: .venv/.run
	@set -f; set --; for param in $$ARG_PARAMS; do set -- "$$@" "--param=$$param"; done; \
	for field in $$ARG_RTL; do set -- "$$@" "--rtl=$$field"; done; \
	command=run; ! grep -qsE '^(import|from) cocotb\b' -- $(TARGET) </dev/null || command=test; \
	exec $(CLI) $$command $(call option,--sim=,SIM) $(call option,--chip=,CHIP) \
	    $(call option,--pes=,PES) $(call option,--seed=,SEED) $(call option,--param=size=,SIZE) \
	    $(call flag,--waves,WAVES) "$$@" -- $(TARGET)

waves: .venv/.run
	@exec $(CLI) waves -- $(TARGET)

block: .venv/.dev
	@set -f; set --; for field in $$ARG_RTL; do set -- "$$@" "--bench-rtl=$$field"; done; \
	for unit in $${ARG_UNITS:-.}; do set -- "$$@" "tests/blocks/$$unit"; done; \
	exec $(BIN)/pytest $(call option,--bench-sim=,SIM) $(call option,--bench-seed=,SEED) \
	    $(call option,--bench-only=,TEST) $(call flag,--bench-waves,WAVES) "$$@"

test: .venv/.dev
	$(BIN)/pytest -n $${ARG_JOBS:-auto} --maxprocesses 8 --dist worksteal

test-long: .venv/.dev
	$(BIN)/pytest -m long -n $${ARG_JOBS:-auto} --maxprocesses 8 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	find $(CPP_FOLDERS) \( -name '*.cpp' -o -name '*.h' -o -name '*.hpp' \) \
	    -exec $(BIN)/clang-format --dry-run --Werror {} +
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python scripts/lint_models.py

regress: .venv/.dev
	@rm -f build/regress/gallery.xml
	@exec $(CLI) regress $(call option,--sim=,SIM) $(call option,--seeds=,SEEDS) \
	    $(call option,--jobs=,JOBS) $(call option,--scheduler=,SCHEDULER) -- $(call option,,TEST)
	@[ -n "$$ARG_TEST" ] || exec $(BIN)/pytest -m long -n $${ARG_JOBS:-auto} --maxprocesses 8 \
	    --dist worksteal --junitxml build/regress/gallery.xml tests/system/test_gallery.py

$(SIGNOFF): .venv/.dev
	@set -f; exec $(BIN)/python -m ascend_dev.signoff $(call option,--seed=,SEED) \
	    $(call option,--jobs=,JOBS) $(call flag,--update,UPDATE) -- $@ $$ARG_UNITS

bench: .venv/.dev
	@set -f; exec $(BIN)/python -m ascend_dev.perf -- $$ARG_PARTS

setup: .venv/.dev
	@exec $(CLI) doctor --install

lock: .venv/.dev
	env -u UV_FIND_LINKS -u UV_INDEX -u UV_INDEX_URL -u UV_EXTRA_INDEX_URL -u UV_DEFAULT_INDEX \
	    $(BIN)/uv lock --no-config --upgrade
	$(BIN)/python scripts/lock_tools.py

clean:
	rm -rf build

# Set up again if the interpreter has gone, as it does with a deleted cache.
.venv/.run .venv/.dev: pyproject.toml uv.lock $(if $(realpath $(BIN)/python),,no-interpreter)
	@$(PYTHON) scripts/provision.py $(if $(filter %.dev,$@),--dev)
	@touch .venv/.run $@

.PHONY: no-interpreter
no-interpreter:
