// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
#include <ctype.h>
#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <link.h>
#include <rdma/rv_user_ioctls.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "findings.h"
#include "libfabric.h"
#include "program.h"
#include "settings.h"
#include "subject.h"

#define LIBFABRIC	"libfabric.so.1"
#define PLUG_IN		"libpsm3-fi.so"
/* Every PSM3 holds this string; one built for rv holds RV_FILE_NAME too. */
#define PSM3_MARK	"PSM3_DEVICES"
#define CONF_MARK	"/libfabric.conf"

#define REBUILD "run make psm3 and read its env.sh, or build libfabric with --enable-psm3 " \
		"--with-psm3-rv and put it in LD_LIBRARY_PATH"
#define NO_PLUG_INS "set FI_PROVIDER_PATH to an empty directory"

enum build {
	BUILD_UNREADABLE,
	BUILD_WITHOUT_PSM3,
	BUILD_WITHOUT_RV,
	BUILD_WITH_RV,
};

/* The file in which check_libfabric() has found the job's PSM3. */
static char *judged;

/* The path of libfabric.conf is compiled in. */
static void read_conf_named_in(const char *bytes, size_t size)
{
	const char *start = memmem(bytes, size, CONF_MARK, sizeof(CONF_MARK));

	if (!start)
		return;
	while (start > bytes && isgraph((unsigned char)start[-1]))
		start--;
	if (*start == '/')
		settings_read_libfabric_conf(start);
}

/* Returns NULL, and sets errno, if the file cannot be read. */
static void *map_file(const char *path, size_t *size)
{
	FILE *file = subject_file(path);
	void *bytes = MAP_FAILED;
	struct stat about;

	if (!file)
		return NULL;
	if (!fstat(fileno(file), &about))
		bytes = mmap(NULL, about.st_size, PROT_READ, MAP_PRIVATE, fileno(file), 0);
	fclose(file);
	if (bytes == MAP_FAILED) {
		errno = ENOEXEC;
		return NULL;
	}
	*size = about.st_size;
	return bytes;
}

bool file_has_string(const char *path, const char *string)
{
	size_t size;
	void *bytes = map_file(path, &size);
	bool has = bytes && memmem(bytes, size, string, strlen(string) + 1);

	if (bytes)
		munmap(bytes, size);
	return has;
}

/* libfabric has no call that tells, and the file need not be loadable here. */
static enum build examine(const char *path)
{
	size_t size;
	void *bytes = map_file(path, &size);
	enum build build;

	if (!bytes)
		return BUILD_UNREADABLE;
	read_conf_named_in(bytes, size);
	if (!memmem(bytes, size, PSM3_MARK, sizeof(PSM3_MARK)))
		build = BUILD_WITHOUT_PSM3;
	else if (!memmem(bytes, size, RV_FILE_NAME, sizeof(RV_FILE_NAME)))
		build = BUILD_WITHOUT_RV;
	else
		build = BUILD_WITH_RV;
	munmap(bytes, size);
	return build;
}

/* Only the dynamic loader knows which file a program would get. */
static char *ask_loader(const char *name)
{
	void *library = dlopen(name, RTLD_LAZY);
	struct link_map *map;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
		return NULL;
	return format("%s", map->l_name);
}

static char *file_in(const char *directory, const char *name)
{
	return directory_has(directory, name) ? format("%s/%s", directory, name) : NULL;
}

/*
 * A libfabric beside libmpi goes before the library path, whatever
 * I_MPI_OFI_LIBRARY_INTERNAL says.  One elsewhere in Intel MPI is on that path.
 */
static char *find_library(const struct mpi *mpi)
{
	const char *named = setting("I_MPI_OFI_LIBRARY");
	char *bundled = NULL;

	if (subject_pid())
		return subject_mapped_file("libfabric.so*");
	if (mpi->kind != MPI_INTEL)
		return ask_loader(LIBFABRIC);
	if (named && strchr(named, '/'))
		return format("%s", named);
	if (!named)
		bundled = file_in(mpi->directory, "lib/" LIBFABRIC);
	return bundled ?: ask_loader(named ?: LIBFABRIC);
}

/*
 * FI_PROVIDER_PATH lists directories.  "+FILE" is a plug-in that wins outright,
 * and after a leading "@" the first one found does.  Otherwise the newest wins,
 * which a file does not reveal, so one without rv is assumed to.
 */
static char *search_provider_path(const char *given)
{
	scoped_text *list = format("%s", given + (given[0] == '@'));
	char *chosen = NULL;

	for (char *entry = strtok(list, ":"); entry; entry = strtok(NULL, ":")) {
		scoped_text *path = NULL;

		if (entry[0] == '+' && examine(entry + 1) >= BUILD_WITHOUT_RV) {
			free(chosen);
			return format("%s", entry + 1);
		}
		path = file_in(entry, PLUG_IN);
		if (!path || (chosen && (given[0] == '@' || examine(path) != BUILD_WITHOUT_RV)))
			continue;
		free(chosen);
		chosen = format("%s", path);
	}
	return chosen;
}

/* PSM3 may be a file of its own, which then takes the place of one that is built in. */
static char *find_plug_in(const char *library, const struct mpi *mpi)
{
	scoped_text *copy = format("%s", library);
	const char *beside = dirname(copy);
	char *path = NULL;

	if (subject_pid())
		return subject_mapped_file(PLUG_IN);
	if (setting("FI_PROVIDER_PATH"))
		return search_provider_path(setting("FI_PROVIDER_PATH"));
	/* Without that variable, libfabric searches as the loader does for the MPI program. */
	if (mpi->kind == MPI_INTEL)
		path = file_in(mpi->directory, "lib/" PLUG_IN);
	return path ?: ask_loader(PLUG_IN) ?: file_in(beside, "libfabric/" PLUG_IN);
}

static void advise(bool library_has_rv, const struct mpi *mpi)
{
	if (library_has_rv)
		remedy(NO_PLUG_INS ", as the env.sh of make psm3 does, to get the built-in PSM3");
	else if (mpi->kind == MPI_INTEL)
		remedy("Intel MPI bundles none with rv: run make psm3 and read its env.sh, %s",
		       "or name one in I_MPI_OFI_LIBRARY and " NO_PLUG_INS);
	else
		remedy(REBUILD);
}

static void judge(const char *path, bool library_has_rv, const struct mpi *mpi)
{
	const char *user = mpi->kind == MPI_INTEL ? ", which Intel MPI loads," : "";

	switch (examine(path)) {
	case BUILD_UNREADABLE:
		found("libfabric", VERDICT_FAILED, "cannot read %s: %m", path);
		remedy("name a libfabric.so or a " PLUG_IN " with %s",
		       mpi->kind == MPI_INTEL ? "I_MPI_OFI_LIBRARY" : "--libfabric");
		break;
	case BUILD_WITHOUT_PSM3:
		found("libfabric", VERDICT_FAILED, "%s%s has no PSM3, so it cannot use rv", path,
		      user);
		advise(library_has_rv, mpi);
		break;
	case BUILD_WITHOUT_RV:
		found("libfabric", VERDICT_FAILED,
		      "the PSM3 in %s%s was built without rv, and will silently ignore it", path,
		      user);
		advise(library_has_rv, mpi);
		break;
	case BUILD_WITH_RV:
		found("libfabric", VERDICT_OK, "the PSM3 in %s%s was built with rv", path, user);
		break;
	}
}

static void report_no_library(const struct mpi *mpi)
{
	if (!subject_pid()) {
		found("libfabric", VERDICT_WARNING, "none can be loaded: %s", dlerror());
		remedy("for PSM3, " REBUILD "; programs on librv need none");
	} else if (mpi->kind == MPI_OPEN) {
		found("libfabric", VERDICT_SKIPPED, "Open MPI has not loaded it");
	} else {
		found("libfabric", VERDICT_WARNING, "the process has loaded none");
		remedy("name a rank that is past MPI_Init, and not its launcher or its shell");
	}
}

char *check_libfabric(const char *file, const struct mpi *mpi)
{
	char *library = file ? format("%s", file) : find_library(mpi);
	scoped_text *plug_in = NULL;
	enum build build;

	if (!library) {
		report_no_library(mpi);
		return NULL;
	}
	build = examine(library);
	if (!file && build != BUILD_UNREADABLE)
		plug_in = find_plug_in(library, mpi);
	judged = format("%s", plug_in ?: library);
	judge(judged, build == BUILD_WITH_RV, mpi);
	return library;
}

/* A rank that has attached is spared the check "libfabric". */
char *psm3_with_rv(void)
{
	char *path = judged ? format("%s", judged) : NULL;

	if (!path && subject_pid())
		path = subject_mapped_file(PLUG_IN) ?: subject_mapped_file("libfabric.so*");
	if (path && file_has_string(path, RV_FILE_NAME))
		return path;
	free(path);
	return NULL;
}
