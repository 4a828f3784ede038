// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/swap.h>

#include "ramdisk.h"
#include "util.h"

#define CONTROL "/sys/class/zram-control"

int ramdisk_create(struct ramdisk *disk, size_t size)
{
	char text[32];

	if (access(CONTROL, F_OK) && system("modprobe -q zram num_devices=0"))
		return -EOPNOTSUPP;
	disk->id = file_number("", CONTROL "/hot_add");
	if (disk->id < 0)
		return disk->id;
	snprintf(disk->path, sizeof(disk->path), "/dev/zram%d", disk->id);
	snprintf(text, sizeof(text), "%zu", size);
	return file_write(text, "/sys/block/zram%d/disksize", disk->id);
}

static int format(const struct ramdisk *disk, const char *program)
{
	char command[128];

	snprintf(command, sizeof(command), "%s %s >/dev/null", program, disk->path);
	return system(command) ? -EIO : 0;
}

int ramdisk_swap_on(const struct ramdisk *disk)
{
	return format(disk, "mkswap") ?: swapon(disk->path, 0) ? -errno : 0;
}

int ramdisk_mount_ext4(const struct ramdisk *disk, const char *dir)
{
	int ret = format(disk, "mkfs.ext4 -q -O ^has_journal,^metadata_csum");

	if (ret)
		return ret;
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount(disk->path, dir, "ext4", 0, NULL))
		return -errno;
	return 0;
}

int ramdisk_destroy(struct ramdisk *disk)
{
	char text[16];
	int ret;

	if (!disk->path[0])
		return 0;
	swapoff(disk->path);
	snprintf(text, sizeof(text), "%d", disk->id);
	wait_for((ret = file_write(text, CONTROL "/hot_remove")) != -EBUSY);
	disk->path[0] = '\0';
	return ret;
}
