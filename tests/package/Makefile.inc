# make check-package: builds the Debian packages, and tries them in a new Debian root. Needs root.
.PHONY: check-package
check-package:
	$(srcdir)/tests/package/run '$(abs_builddir)/package'

EXTRA_DIST += tests/package/run tests/package/inside \
	debian/changelog debian/clean debian/control debian/rules debian/source/format \
	debian/xrayd.dirs debian/xrayd.docs debian/xrayd.install debian/xrayd.postinst \
	debian/xrayd.prerm debian/xrayd.triggers debian/xrayd-dev.examples debian/xrayd-dev.install
