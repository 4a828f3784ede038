// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <time.h>

#include "util.h"

bool kernel_is_before(unsigned int major, unsigned int minor)
{
	struct utsname system;
	unsigned long first;
	char *dot;

	uname(&system);
	first = strtoul(system.release, &dot, 10);
	return first < major || (first == major && strtoul(dot + 1, NULL, 10) < minor);
}

__u64 now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static unsigned int positive_setting(const char *name, int fallback)
{
	const char *text = getenv(name);
	int value = text ? atoi(text) : fallback;

	if (value <= 0)
		errx(EXIT_FAILURE, "%s must be a positive number", name);
	return value;
}

unsigned int patience_ms(void)
{
	return positive_setting("RV_TIMEOUT", 30) * 1000;
}

unsigned int slowdown(void)
{
	return positive_setting("RV_SLOWDOWN", 1);
}

unsigned int scaled(unsigned int count)
{
	return (count + slowdown() - 1) / slowdown();
}

bool keep_waiting(__u64 start_ms, unsigned int limit_ms)
{
	__u64 waited_ms = now_ms() - start_ms;

	if (waited_ms >= limit_ms)
		return false;
	usleep(500 + 100 * (waited_ms < 200 ? waited_ms : 200));
	return true;
}

static size_t guarded_len(size_t len)
{
	return (len + PAGE - 1) / PAGE * PAGE + 2 * PAGE;
}

void *buf_alloc(size_t len)
{
	void *area = mmap(NULL, guarded_len(len), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED || buf_replace(area + PAGE, len)) {
		warn("cannot map %zu bytes", len);
		abort();
	}
	return area + PAGE;
}

void buf_free(void *buf, size_t len)
{
	munmap(buf - PAGE, guarded_len(len));
}

int buf_replace(void *buf, size_t len)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;

	return mmap(buf, len, PROT_READ | PROT_WRITE, flags, -1, 0) == buf ? 0 : -errno;
}

void *buf_read_only(const void *data, size_t len)
{
	void *buf = memcpy(buf_alloc(len), data, len);

	if (mprotect(buf, len, PROT_READ))
		err(EXIT_FAILURE, "mprotect");
	return buf;
}

bool buf_is_zero(const void *buf, size_t len)
{
	return !len || (!*(const char *)buf && !memcmp(buf, buf + 1, len - 1));
}

static __u8 pattern_byte(__u32 offset, __u32 seed)
{
	__u32 mix = (offset + 1) * 0x9e3779b1 + seed * 0x85ebca6b;

	mix = (mix ^ mix >> 15) * 0xc2b2ae35;
	return mix >> 24 ?: 1;
}

void pattern_fill(void *buf, size_t len, __u32 seed)
{
	__u8 *bytes = buf;

	for (size_t i = 0; i < len; i++)
		bytes[i] = pattern_byte(i, seed);
}

bool pattern_matches(const void *buf, size_t len, __u32 seed)
{
	const __u8 *bytes = buf;

	for (size_t i = 0; i < len; i++)
		if (bytes[i] != pattern_byte(i, seed))
			return false;
	return true;
}

static int open_formatted(int flags, const char *path_fmt, va_list args)
{
	char path[PATH_MAX];
	int fd;

	vsnprintf(path, sizeof(path), path_fmt, args);
	fd = open(path, flags | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int read_formatted(char *buf, size_t size, const char *path_fmt, va_list args)
{
	int fd = open_formatted(O_RDONLY, path_fmt, args);
	int len = 0, got;

	if (fd < 0)
		return fd;
	while ((got = read(fd, buf + len, size - 1 - len)) > 0)
		len += got;
	if (len && buf[len - 1] == '\n')
		len--;
	buf[len] = '\0';
	if (got < 0)
		len = -errno;
	close(fd);
	return len;
}

int file_read(char *buf, size_t size, const char *path_fmt, ...)
{
	va_list args;
	int ret;

	va_start(args, path_fmt);
	ret = read_formatted(buf, size, path_fmt, args);
	va_end(args);
	return ret;
}

int file_write(const char *text, const char *path_fmt, ...)
{
	va_list args;
	int fd, ret;

	va_start(args, path_fmt);
	fd = open_formatted(O_WRONLY | O_TRUNC, path_fmt, args);
	va_end(args);
	if (fd < 0)
		return fd;
	ret = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return ret;
}

long long file_number(const char *key, const char *path_fmt, ...)
{
	char text[4096], *found;
	va_list args;
	int ret;

	va_start(args, path_fmt);
	ret = read_formatted(text, sizeof(text), path_fmt, args);
	va_end(args);
	if (ret < 0)
		return ret;
	found = strstr(text, key);
	return found ? strtoll(found + strlen(key), NULL, 0) : -ENODATA;
}

long long pinned_bytes(void)
{
	long long kib = file_number("VmPin:", "/proc/self/status");

	return kib < 0 ? kib : kib * 1024;
}

static const char *param_directory(const char *name)
{
	return strchr(name, '/') ? "/sys/module" : "/sys/module/rv/parameters";
}

long long param_get(const char *name)
{
	char text[32];
	int ret = file_read(text, sizeof(text), "%s/%s", param_directory(name), name);

	if (ret < 0)
		return ret;
	return text[0] == 'Y' ? 1 : strtoll(text, NULL, 0);
}

int param_set(const char *name, long long value)
{
	char text[32];

	snprintf(text, sizeof(text), "%lld", value);
	return file_write(text, "%s/%s", param_directory(name), name);
}
