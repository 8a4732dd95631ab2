# Tests on other kernels, under QEMU. The Makefile includes this.

KERNELS ?= 6.1

.PHONY: test-vm test-vm-quick test-deploy

test-vm: ## Install what is needed, then run the core tests on Debian's 6.1 kernel, or on KERNELS (root)
test-vm-quick: ## The same, but only load every program and check one JVM's pauses
test-vm test-vm-quick:
	tools/install-deps.sh vm
	$(MAKE) $(JOBS) all
	$(PYTHON) tests/vm/run.py $(if $(filter test-vm-quick,$@),--quick) $(KERNELS)

test-deploy: ## Install what is needed, then deploy under real systemd, kubelet, Docker and Podman; ON picks some (root)
	tools/install-deps.sh deploy
	$(MAKE) $(JOBS) static deb-only DEB_DIRECTORY=$(BUILD)/deploy
	$(PYTHON) tests/vm/deploy.py $(ON)
