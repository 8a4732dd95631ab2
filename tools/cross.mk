# Building for another processor than this machine's, with Debian's libraries for it. The Makefile includes this.

DEBIAN_ARCH_x86_64 := amd64
DEBIAN_ARCH_aarch64 := arm64
export DEBIAN_ARCH := $(DEBIAN_ARCH_$(ARCH))

ifeq ($(DEBIAN_ARCH),)
$(error ARCH is $(ARCH), but must be x86_64 or aarch64)
endif

ifneq ($(ARCH),$(HOST_ARCH))
export CROSS_PREFIX := $(ARCH)-linux-gnu-
export SYSROOT := $(abspath $(BUILD))/sysroot
CC = $(CROSS_PREFIX)gcc --sysroot=$(SYSROOT)
PKG_CONFIG = PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(ARCH)-linux-gnu/pkgconfig pkg-config

libbpf-version $(UNIT_OBJECTS) $(patsubst %.c,$(BUILD)/%.o,$(wildcard tools/package/*.c)): | $(SYSROOT)/packages.txt

$(SYSROOT)/packages.txt: tools/install-deps.sh
	tools/debian-root.sh "$$(. /etc/os-release && echo "$$VERSION_CODENAME")" $(DEBIAN_ARCH) $(@D) \
		$$(tools/install-deps.sh libraries) libcmocka-dev
	touch $@
endif

.PHONY: cross

# CI builds this, so that the port cannot rot.
cross:
	$(MAKE) static ARCH=aarch64
