# Tests on other kernels, under QEMU. The Makefile includes this.

GUEST ?= x86_64
KERNELS ?= 6.1 $(if $(filter aarch64,$(GUEST)),6.12)

.PHONY: test-vm test-vm-quick test-debian-13 test-deploy

test-vm: ## Install what is needed, then run the core tests on Debian's 6.1 kernel, or on KERNELS; GUEST=aarch64 for arm64 (root)
test-vm-quick: ## The same, but only load every program and check one JVM's pauses
test-vm test-vm-quick:
	tools/install-deps.sh vm
	$(MAKE) $(JOBS) $(if $(filter aarch64,$(GUEST)),static ARCH=aarch64,all)
	$(PYTHON) tests/vm/run.py --guest $(GUEST) $(if $(filter test-vm-quick,$@),--quick) $(KERNELS)

DEBIAN_13 := $(BUILD)/debian-13

test-debian-13: ## Build the static binary with Debian 13's tools, and load it on the oldest kernels (root)
	tools/install-deps.sh vm
	tools/debian-root.sh trixie $(DEBIAN_ARCH) $(DEBIAN_13)/root coreutils dash diffutils findutils sed \
		make gcc clang pkgconf bpftool $$(tools/install-deps.sh libraries)
	mkdir -p $(DEBIAN_13)/root/source $(DEBIAN_13)/root/dev $(DEBIAN_13)/root/tmp
	unshare --mount sh -c 'mount --bind . "$$0/source" && mount --rbind /dev "$$0/dev" && \
		env -i PATH=/usr/sbin:/usr/bin chroot "$$0" make -C /source $(JOBS) static CC=gcc BUILD=$(DEBIAN_13)' $(DEBIAN_13)/root
	GCPAUSESNOOP=$(abspath $(DEBIAN_13))/gcpausesnoop-static $(PYTHON) tests/vm/run.py --quick 5.10 6.1

test-deploy: ## Install what is needed, then deploy under real systemd, kubelet, Docker and Podman; ON picks some (root)
	tools/install-deps.sh deploy
	$(MAKE) $(JOBS) static deb-only DEB_DIRECTORY=$(BUILD)/deploy
	$(PYTHON) tests/vm/deploy.py $(ON)
