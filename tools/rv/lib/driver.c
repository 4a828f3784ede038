// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* Opening the device, and learning what the loaded driver can do. */
#include <fcntl.h>

#include "internal.h"

const char *rv_version(void)
{
	return RV_VERSION;
}

static int fail_open(int error)
{
	switch (error) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		if (!access("/sys/module/rv", F_OK))
			return fail(ENOENT,
				    "rv is loaded but %s is missing; pass it into this container",
				    RV_FILE_NAME);
		return fail(ENOENT, "the rv driver is not loaded; load it with modprobe rv");
	case EACCES:
	case EPERM:
		return fail(error, "user %u may not open %s; allow it with chmod 666 %s",
			    geteuid(), RV_FILE_NAME, RV_FILE_NAME);
	case EMFILE:
		return fail(error, "too many files are open; raise the limit with ulimit -n");
	default:
		return fail(error, "cannot open %s: %m", RV_FILE_NAME);
	}
}

static int negotiate(int fd, struct rv_driver *driver)
{
	struct rv_capability_params params = {
		.major_rev = RV_ABI_VER_MAJOR,
		.minor_rev = RV_ABI_VER_MINOR,
		.capability = RV_CAP_HIT_TABLE,
	};

	if (ioctl(fd, RV_IOCTL_CAPABILITY, &params) && ioctl(fd, RV_IOCTL_QUERY_R2, &params))
		return fail(EPROTO, "%s is not the rv driver's device: %m", RV_FILE_NAME);
	if (params.major_rev != RV_ABI_VER_MAJOR || params.minor_rev < RV_ABI_VER_MINOR)
		return fail(EPROTO, "the driver has ABI %u.%u; load one with ABI %u.%u",
			    params.major_rev, params.minor_rev, RV_ABI_VER_MAJOR, RV_ABI_VER_MINOR);

	*driver = (struct rv_driver){
		.abi_major = params.major_rev,
		.abi_minor = params.minor_rev,
		.features = (params.capability & RV_CAP_POST_BATCH ? RV_FEATURE_BATCH : 0) |
			    (params.capability & RV_CAP_POLL ? RV_FEATURE_SLEEP : 0) |
			    (params.capability & RV_CAP_CONN_EVENTS ? RV_FEATURE_PEER_EVENTS : 0) |
			    (params.capability & RV_CAP_CONN_RELEASE ? RV_FEATURE_RELEASE : 0) |
			    (params.capability & RV_CAP_HIT_TABLE ? RV_FEATURE_HIT_TABLE : 0) |
			    (params.capability & RV_CAP_DMABUF ? RV_FEATURE_DMABUF : 0),
	};
	return 0;
}

/* Returns a descriptor that is ready to attach. */
int driver_open(struct rv_driver *driver)
{
	int fd = open(RV_FILE_NAME, O_RDWR | O_CLOEXEC);
	int ret;

	if (fd < 0)
		return fail_open(errno);
	ret = negotiate(fd, driver);
	if (ret) {
		close(fd);
		return ret;
	}
	return fd;
}

int rv_query_driver(struct rv_driver *driver)
{
	struct rv_driver found;
	int fd = driver_open(&found);

	if (fd < 0)
		return fd;
	close(fd);
	return sized_write(driver, &found, sizeof(found),
			   SIZE_THROUGH(struct rv_driver, abi_minor), "rv_driver");
}
