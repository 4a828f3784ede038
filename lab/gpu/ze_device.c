// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/* One driver with one device, which has one copy engine. */
#include <level_zero/loader/ze_loader.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ze.h"

struct _ze_device_handle_t {
	const char *name;
} the_device = { "rv's stand-in for a GPU" };

/* The convention of every list: returns whether the caller has room for its one item. */
static bool list_of_one(uint32_t *count, const void *items)
{
	bool room = *count && items;

	*count = 1;
	return room;
}

ze_result_t zeInit(ze_init_flags_t flags)
{
	return access("/dev/udmabuf", R_OK | W_OK) ? ZE_RESULT_ERROR_UNINITIALIZED :
						     ZE_RESULT_SUCCESS;
}

ze_result_t zelLoaderGetVersions(size_t *count, zel_component_version_t *versions)
{
	*count = 1;
	if (versions)
		*versions = (zel_component_version_t){ "loader", ZE_API_VERSION_CURRENT, {} };
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGet(uint32_t *count, ze_driver_handle_t *drivers)
{
	if (list_of_one(count, drivers))
		*drivers = STATELESS;
	return ZE_RESULT_SUCCESS;
}

/* A real driver pins ordinary memory to copy it faster.  memcpy() needs nothing. */
static ze_result_t import_pointer(ze_driver_handle_t driver, void *ptr, size_t size)
{
	return ZE_RESULT_SUCCESS;
}

static ze_result_t release_pointer(ze_driver_handle_t driver, void *ptr)
{
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeDriverGetExtensionFunctionAddress(ze_driver_handle_t driver, const char *name,
						void **function)
{
	if (!strcmp(name, "zexDriverImportExternalPointer"))
		*function = import_pointer;
	else if (!strcmp(name, "zexDriverReleaseImportedPointer"))
		*function = release_pointer;
	else
		return ZE_RESULT_ERROR_INVALID_ARGUMENT;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGet(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *devices)
{
	if (list_of_one(count, devices))
		*devices = &the_device;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetProperties(ze_device_handle_t device, ze_device_properties_t *properties)
{
	properties->type = ZE_DEVICE_TYPE_GPU;
	memset(&properties->uuid, 1, sizeof(properties->uuid));
	snprintf(properties->name, sizeof(properties->name), "%s", the_device.name);
	return ZE_RESULT_SUCCESS;
}

/* The host bridge's address, which every guest has. */
ze_result_t zeDevicePciGetPropertiesExt(ze_device_handle_t device,
					ze_pci_ext_properties_t *properties)
{
	properties->address = (ze_pci_address_ext_t){};
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceGetCommandQueueGroupProperties(ze_device_handle_t device, uint32_t *count,
						   ze_command_queue_group_properties_t *groups)
{
	if (list_of_one(count, groups)) {
		groups->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
		groups->numQueues = 1;
	}
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceCanAccessPeer(ze_device_handle_t device, ze_device_handle_t peer,
				  ze_bool_t *can)
{
	*can = device == peer;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextCreate(ze_driver_handle_t driver, const ze_context_desc_t *desc,
			    ze_context_handle_t *context)
{
	*context = STATELESS;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextDestroy(ze_context_handle_t context)
{
	return ZE_RESULT_SUCCESS;
}
