# Installing and packaging. The Makefile includes this.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
DEB_DIRECTORY ?= $(BUILD)
MAN_PAGE := $(BUILD)/gcpausesnoop.8

.PHONY: install uninstall deb deb-only

# The scripts take these from the environment, where no character in a path needs quoting.
$(foreach name,BUILD DESTDIR PREFIX UNITDIR DEB_DIRECTORY,\
	$(eval install uninstall deb-only: export $(name) := $$($(name))))

install: $(BUILD)/gcpausesnoop $(MAN_PAGE) ## Install under PREFIX (/usr/local), staged in DESTDIR if set
	tools/package/files.sh install

uninstall: ## Remove what install put there
	tools/package/files.sh uninstall

deb: ## Install what is needed, then build a Debian package in build/
	tools/install-deps.sh $(if $(CROSS_PREFIX),cross,deb)
	$(MAKE) $(JOBS) deb-only

# dpkg knows nothing here of another processor's libraries, so that one's package has the static binary.
deb-only: $(BUILD)/gcpausesnoop$(if $(CROSS_PREFIX),-static) $(MAN_PAGE)
	PACKAGED=$< tools/package/deb.sh $(VERSION)

$(MAN_PAGE): tools/package/gcpausesnoop.8.scd
	@mkdir -p $(@D)
	scdoc < $< > $@

$(BUILD)/gcpausesnoop-static: $(BUILD)/tools/package/without_nss.o $(BUILD)/tools/package/elfutils_trees.o

# Read-only relocations, as distributions expect of a program that runs as root.
$(BUILD)/gcpausesnoop: LDFLAGS += -Wl,-z,relro,-z,now
