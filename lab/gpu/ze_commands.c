// SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
/*
 * Commands and events.  A command is carried out as it is appended, so lists
 * and queues have no state.  That suits callers who run each list once.
 */
#include <stdlib.h>

#include "ze.h"

struct _ze_event_handle_t {
	bool signalled;
};

ze_result_t zeCommandListAppendSignalEvent(ze_command_list_handle_t list, ze_event_handle_t event)
{
	event->signalled = true;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t list, void *to,
					  const void *from, size_t size, ze_event_handle_t done,
					  uint32_t nr_awaited, ze_event_handle_t *awaited)
{
	if (nr_awaited)
		return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
	if (!memory_copy(to, from, size))
		return ZE_RESULT_ERROR_INVALID_SIZE;
	return done ? zeCommandListAppendSignalEvent(list, done) : ZE_RESULT_SUCCESS;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t pool, const ze_event_desc_t *desc,
			  ze_event_handle_t *event)
{
	*event = calloc(1, sizeof(**event));
	return *event ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}

ze_result_t zeEventDestroy(ze_event_handle_t event)
{
	free(event);
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventQueryStatus(ze_event_handle_t event)
{
	return event->signalled ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

ze_result_t zeEventHostSynchronize(ze_event_handle_t event, uint64_t timeout)
{
	return zeEventQueryStatus(event);
}

ze_result_t zeEventHostReset(ze_event_handle_t event)
{
	event->signalled = false;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolCreate(ze_context_handle_t context, const ze_event_pool_desc_t *desc,
			      uint32_t nr_devices, ze_device_handle_t *devices,
			      ze_event_pool_handle_t *pool)
{
	*pool = STATELESS;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t pool)
{
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreate(ze_context_handle_t context, ze_device_handle_t device,
				const ze_command_list_desc_t *desc, ze_command_list_handle_t *list)
{
	*list = STATELESS;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t context, ze_device_handle_t device,
					 const ze_command_queue_desc_t *desc,
					 ze_command_list_handle_t *list)
{
	*list = STATELESS;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListClose(ze_command_list_handle_t list)
{
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListReset(ze_command_list_handle_t list)
{
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t list)
{
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueCreate(ze_context_handle_t context, ze_device_handle_t device,
				 const ze_command_queue_desc_t *desc,
				 ze_command_queue_handle_t *queue)
{
	*queue = STATELESS;
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueExecuteCommandLists(ze_command_queue_handle_t queue, uint32_t nr_lists,
					      ze_command_list_handle_t *lists,
					      ze_fence_handle_t fence)
{
	return fence ? ZE_RESULT_ERROR_UNSUPPORTED_FEATURE : ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueSynchronize(ze_command_queue_handle_t queue, uint64_t timeout)
{
	return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandQueueDestroy(ze_command_queue_handle_t queue)
{
	return ZE_RESULT_SUCCESS;
}
