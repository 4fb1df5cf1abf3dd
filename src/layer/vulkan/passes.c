/* Render passes: which target each has, and where inside one our own commands may go. */
#include "layer/vulkan/commands.h"

/* Finds a pass's target among its attachments. Needs the lock. */
struct search {
	struct vulkan_device *device;
	struct vulkan_object *view, *image; /* the first */
	bool has_window;
};

static void
add_parts(VkDevice handle, enum vulkan_object_type type, uint64_t key, uint32_t count,
	  uint64_t (*get)(const void *info, uint32_t index), const void *info)
{
	struct vulkan_device *device = vulkan_device_get(handle);

	pthread_mutex_lock(&device->lock);

	struct vulkan_object *object = vulkan_object_obtain(device, type, key);
	if (object && capture_check_memory(array_reserve(&object->parts, count) ? object : NULL)) {
		for (object->parts.count = 0; object->parts.count < count; object->parts.count++)
			object->parts.items[object->parts.count] =
				get(info, (uint32_t)object->parts.count);
	}
	pthread_mutex_unlock(&device->lock);
}

static uint64_t
get_view(const void *info, uint32_t index)
{
	return VULKAN_KEY(((const VkFramebufferCreateInfo *)info)->pAttachments[index]);
}

static uint64_t
get_view_mask(const void *info, uint32_t index)
{
	return ((const VkRenderPassMultiviewCreateInfo *)info)->pViewMasks[index];
}

static uint64_t
get_view_mask_2(const void *info, uint32_t index)
{
	return ((const VkRenderPassCreateInfo2 *)info)->pSubpasses[index].viewMask;
}

VkResult
vulkan_hook_vkCreateFramebuffer(unsigned int function, VkDevice device,
				const VkFramebufferCreateInfo *info,
				const VkAllocationCallbacks *allocator, VkFramebuffer *out)
{
	VkResult result = vulkan_call_vkCreateFramebuffer(function, device, info, allocator, out);

	if (result == VK_SUCCESS)
		add_parts(device, VULKAN_FRAMEBUFFER, VULKAN_KEY(*out),
			  info->flags & VK_FRAMEBUFFER_CREATE_IMAGELESS_BIT ? 0
									    : info->attachmentCount,
			  get_view, info);
	return result;
}

VkResult
vulkan_hook_vkCreateRenderPass(unsigned int function, VkDevice device,
			       const VkRenderPassCreateInfo *info,
			       const VkAllocationCallbacks *allocator, VkRenderPass *out)
{
	const VkRenderPassMultiviewCreateInfo *views =
		vulkan_chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
	VkResult result = vulkan_call_vkCreateRenderPass(function, device, info, allocator, out);

	if (result == VK_SUCCESS && views)
		add_parts(device, VULKAN_RENDER_PASS, VULKAN_KEY(*out), views->subpassCount,
			  get_view_mask, views);
	return result;
}

VkResult
vulkan_hook_vkCreateRenderPass2(unsigned int function, VkDevice device,
				const VkRenderPassCreateInfo2 *info,
				const VkAllocationCallbacks *allocator, VkRenderPass *out)
{
	VkResult result = vulkan_call_vkCreateRenderPass2(function, device, info, allocator, out);

	if (result == VK_SUCCESS)
		add_parts(device, VULKAN_RENDER_PASS, VULKAN_KEY(*out), info->subpassCount,
			  get_view_mask_2, info);
	return result;
}

/* A query in a subpass takes up one place for each view. */
static uint32_t
count_views(uint64_t mask)
{
	return (uint32_t)MAX(__builtin_popcountll(mask), 1);
}

static uint32_t
count_subpass_views(struct vulkan_device *device, uint64_t render_pass, uint32_t subpass)
{
	pthread_mutex_lock(&device->lock);

	const struct vulkan_object *pass =
		vulkan_object_find(device, VULKAN_RENDER_PASS, render_pass);
	uint64_t mask = pass && subpass < pass->parts.count ? pass->parts.items[subpass] : 0;
	pthread_mutex_unlock(&device->lock);
	return count_views(mask);
}

uint32_t
vulkan_pass_count_views(struct vulkan_device *device, const VkCommandBufferInheritanceInfo *info)
{
	const VkCommandBufferInheritanceRenderingInfo *rendering = vulkan_chain_find(
		info->pNext, VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);

	return info->renderPass
		       ? count_subpass_views(device, VULKAN_KEY(info->renderPass), info->subpass)
		       : count_views(rendering ? rendering->viewMask : 0);
}

static void
search_view(struct search *search, uint64_t key)
{
	struct vulkan_object *view = vulkan_object_find(search->device, VULKAN_VIEW, key);
	struct vulkan_object *image =
		view ? vulkan_object_find(search->device, VULKAN_IMAGE, view->parent) : NULL;

	search->has_window |= image && image->parent;
	if (image && !search->image) {
		search->view = view;
		search->image = image;
	}
}

static bool
has_label(const struct vulkan_object *object)
{
	return object && object->shader.object.label;
}

/* Its number is its first image's, and 0 for the window. Passes with no image share one. */
static struct vulkan_subject
name_target(const struct search *search, struct vulkan_object *pass,
	    struct vulkan_object *framebuffer)
{
	struct vulkan_object *named = has_label(pass)		? pass
				      : has_label(framebuffer)	? framebuffer
				      : has_label(search->view) ? search->view
								: search->image;

	if (search->has_window && !has_label(pass))
		return (struct vulkan_subject){ 0 };
	return (struct vulkan_subject){
		search->image ? search->image->number : VULKAN_NO_IMAGE,
		.id = named ? capture_object_get_id(&named->shader.object) : 0,
	};
}

static void
enter_subpass(struct vulkan_commands *commands, VkSubpassContents contents)
{
	commands->is_next_closed = contents == VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS;
	commands->next_view_count =
		count_subpass_views(commands->device, commands->render_pass, commands->subpass);
}

static void
begin_render_pass(VkCommandBuffer handle, const VkRenderPassBeginInfo *info,
		  VkSubpassContents contents)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	struct vulkan_device *device = commands->device;
	const VkRenderPassAttachmentBeginInfo *given =
		vulkan_chain_find(info->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_ATTACHMENT_BEGIN_INFO);
	struct search search = { device };

	commands->render_pass = VULKAN_KEY(info->renderPass);
	commands->subpass = 0;
	commands->suspends = commands->resumes = false;
	enter_subpass(commands, contents);
	pthread_mutex_lock(&device->lock);

	struct vulkan_object *framebuffer =
		vulkan_object_find(device, VULKAN_FRAMEBUFFER, VULKAN_KEY(info->framebuffer));
	for (size_t i = 0; framebuffer && i < framebuffer->parts.count; i++)
		search_view(&search, framebuffer->parts.items[i]);
	for (uint32_t i = 0; given && i < given->attachmentCount; i++)
		search_view(&search, VULKAN_KEY(given->pAttachments[i]));
	commands->subject = name_target(
		&search, vulkan_object_find(device, VULKAN_RENDER_PASS, commands->render_pass),
		framebuffer);
	pthread_mutex_unlock(&device->lock);
}

void
vulkan_hook_vkCmdBeginRenderPass(unsigned int function, VkCommandBuffer handle,
				 const VkRenderPassBeginInfo *info, VkSubpassContents contents)
{
	begin_render_pass(handle, info, contents);
	vulkan_call_vkCmdBeginRenderPass(function, handle, info, contents);
}

void
vulkan_hook_vkCmdBeginRenderPass2(unsigned int function, VkCommandBuffer handle,
				  const VkRenderPassBeginInfo *info,
				  const VkSubpassBeginInfo *subpass)
{
	begin_render_pass(handle, info, subpass->contents);
	vulkan_call_vkCmdBeginRenderPass2(function, handle, info, subpass);
}

static void
begin_next_subpass(VkCommandBuffer handle, VkSubpassContents contents)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);

	commands->subpass++;
	enter_subpass(commands, contents);
	commands->is_closed = commands->is_next_closed;
	commands->view_count = commands->next_view_count;
}

void
vulkan_hook_vkCmdNextSubpass(unsigned int function, VkCommandBuffer handle,
			     VkSubpassContents contents)
{
	vulkan_call_vkCmdNextSubpass(function, handle, contents);
	begin_next_subpass(handle, contents);
}

void
vulkan_hook_vkCmdNextSubpass2(unsigned int function, VkCommandBuffer handle,
			      const VkSubpassBeginInfo *begin, const VkSubpassEndInfo *end)
{
	vulkan_call_vkCmdNextSubpass2(function, handle, begin, end);
	begin_next_subpass(handle, begin->contents);
}

static void
search_attachment(struct search *search, const VkRenderingAttachmentInfo *attachment)
{
	if (!attachment || !attachment->imageView)
		return;
	search_view(search, VULKAN_KEY(attachment->imageView));
	if (attachment->resolveMode)
		search_view(search, VULKAN_KEY(attachment->resolveImageView));
}

void
vulkan_hook_vkCmdBeginRendering(unsigned int function, VkCommandBuffer handle,
				const VkRenderingInfo *info)
{
	struct vulkan_commands *commands = vulkan_commands_get(handle);
	struct search search = { commands->device };

	commands->suspends = info->flags & VK_RENDERING_SUSPENDING_BIT;
	commands->resumes = info->flags & VK_RENDERING_RESUMING_BIT;
	commands->is_next_closed =
		info->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT;
	commands->next_view_count = count_views(info->viewMask);
	pthread_mutex_lock(&search.device->lock);
	for (uint32_t i = 0; i < info->colorAttachmentCount; i++)
		search_attachment(&search, &info->pColorAttachments[i]);
	search_attachment(&search, info->pDepthAttachment);
	search_attachment(&search, info->pStencilAttachment);
	commands->subject = name_target(&search, NULL, NULL);
	pthread_mutex_unlock(&search.device->lock);
	vulkan_call_vkCmdBeginRendering(function, handle, info);
}
