/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/* A zram disk, which a test may swap to or put a filesystem on. */
#ifndef RV_SELFTESTS_RAMDISK_H
#define RV_SELFTESTS_RAMDISK_H

#include <stddef.h>

struct ramdisk {
	int id;
	char path[32];	/* empty while there is no disk */
};

/* -EOPNOTSUPP if the kernel has no zram. */
int ramdisk_create(struct ramdisk *disk, size_t size);
int ramdisk_swap_on(const struct ramdisk *disk);
/* Mounts a new ext4 at @dir, in a mount namespace that ends with the process. */
int ramdisk_mount_ext4(const struct ramdisk *disk, const char *dir);
/* Harmless for a zeroed @disk. */
int ramdisk_destroy(struct ramdisk *disk);

#endif /* RV_SELFTESTS_RAMDISK_H */
