#!/usr/bin/env python3
"""From the Vulkan registry, writes a wrapper for every function, and tables of its facts."""

import argparse
import re
import xml.etree.ElementTree as ElementTree
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

# The program's call of one of these, or of an alias, goes to vulkan_hook_NAME(), written by hand.
# That passes it on with vulkan_call_NAME(), which every function has.
HOOKS = {"vk" + name for name in """
    DestroyInstance GetPhysicalDeviceFeatures2 CreateDevice DestroyDevice GetDeviceQueue
    GetDeviceQueue2 QueueSubmit QueueSubmit2 QueuePresentKHR QueueBeginDebugUtilsLabelEXT
    QueueEndDebugUtilsLabelEXT SetDebugUtilsObjectNameEXT DebugMarkerSetObjectNameEXT
    CreateImage DestroyImage CreateImageView DestroyImageView GetSwapchainImagesKHR
    CreateSwapchainKHR DestroySwapchainKHR DestroyBuffer BindBufferMemory BindBufferMemory2
    FreeMemory CreateFramebuffer DestroyFramebuffer CreateRenderPass CreateRenderPass2
    DestroyRenderPass CreateShaderModule DestroyShaderModule CreateGraphicsPipelines
    CreateComputePipelines CreateRayTracingPipelinesKHR DestroyPipeline CreateCommandPool
    DestroyCommandPool AllocateCommandBuffers FreeCommandBuffers BeginCommandBuffer EndCommandBuffer
    CmdBindPipeline CmdExecuteCommands CmdBeginRenderPass CmdBeginRenderPass2 CmdNextSubpass
    CmdNextSubpass2 CmdBeginRendering
    CmdBeginDebugUtilsLabelEXT CmdEndDebugUtilsLabelEXT CmdDebugMarkerBeginEXT
    CmdDebugMarkerEndEXT CmdBeginQuery CmdEndQuery CmdBeginQueryIndexedEXT CmdEndQueryIndexedEXT
    CmdBeginConditionalRenderingEXT CmdEndConditionalRenderingEXT CmdCopyBuffer CmdCopyBuffer2
    CmdUpdateBuffer CmdCopyBufferToImage CmdCopyBufferToImage2""".split()}

# Of the time in the call itself.
KINDS = {
    "PQ_CALL_SWAP": r"vkQueuePresentKHR",
    "PQ_CALL_COMPILE": r"vkCreate(\w+Pipelines[A-Z]*|ShaderModule|ShadersEXT)",
    "PQ_CALL_WAIT": r"vk(Wait\w+|\w+WaitIdle|AcquireNextImage\w+|GetQueryPoolResults)",
    "PQ_CALL_BUFFER_UPLOAD": r"vk(Allocate|Free)Memory",
    "PQ_CALL_TEXTURE_UPLOAD": r"vkCopyMemoryToImage(EXT)?",
}

# What a command gives the GPU to do, as an enum vulkan_work. The first that matches counts.
WORKS = {
    "DRAW": r"vkCmd(Draw\w*|ExecuteGeneratedCommands\w+)",
    "DISPATCH": r"vkCmdDispatch\w*",
    "RAYS": r"vkCmdTraceRays\w*",
    "BEGIN_PASS": r"vkCmdBeginRender(Pass2?|ing)",
    "END_PASS": r"vkCmdEndRender(Pass2?|ing\w*)",
    "CLEAR": r"vkCmdClearAttachments",
    "BARRIER": r"vkCmd(PipelineBarrier|WaitEvents)2?",
    "TRANSFER": r"vkCmd(Copy|Blit|Resolve|Clear|Fill|UpdateBuffer|Build|Decompress)\w*",
}

FOR_GRAPHICS = {"stageFlags": "stageFlags != VK_SHADER_STAGE_COMPUTE_BIT",
                "pipelineBindPoint": "pipelineBindPoint == VK_PIPELINE_BIND_POINT_GRAPHICS"}

NEWER_COUNT = 128
STRUCTS_IN_CHAINS = {"VkDeviceCreateInfo", "VkSubmitInfo", "VkSubmitInfo2", "VkPresentInfoKHR",
                     "VkGraphicsPipelineCreateInfo", "VkComputePipelineCreateInfo"}
OWN = {"vkGetInstanceProcAddr", "vkGetDeviceProcAddr"}


@dataclass
class Function:
    name: str
    base: str  # what it is an alias of, or its own name
    result: str
    declarations: list[str]
    names: list[str]
    types: list[str]

    @property
    def work(self) -> str | None:
        return match(WORKS, self.base)

    @property
    def executed_count(self) -> int:
        """Of entries for its work. A function has one kind, so one that may upload has a second."""
        may_upload = re.match(r"vkCmd(CopyBuffer|UpdateBuffer)", self.name)
        return 2 if may_upload else int(bool(self.work))

    @property
    def head(self) -> str:
        return f"(unsigned int called, {', '.join(self.declarations)})"


def match(table: dict[str, str], name: str) -> str | None:
    return next((key for key, pattern in table.items() if re.fullmatch(pattern, name)), None)


def is_for_vulkan(element: ElementTree.Element, attribute: str = "api") -> bool:
    return "vulkan" in element.get(attribute, "vulkan").split(",")


def find_declared(registry: ElementTree.Element) -> set[str]:
    """The names that <vulkan/vulkan_core.h> has."""
    parts = [each for each in registry.findall("feature") if is_for_vulkan(each)]
    parts += [each for each in registry.findall("extensions/extension")
              if is_for_vulkan(each, "supported") and not each.get("platform")
              and each.get("provisional") != "true"]
    return {item.get("name", "") for part in parts for block in part.findall("require")
            if is_for_vulkan(block) for item in block}


def read_functions(registry: ElementTree.Element, declared: set[str]) -> list[Function]:
    commands = [each for each in registry.findall("commands/command") if is_for_vulkan(each)]
    by_name = {each.findtext("proto/name"): each for each in commands}
    functions = []
    for command in commands:
        name = command.get("name") or command.findtext("proto/name") or ""
        base = command.get("alias") or name
        parameters = [each for each in by_name[base].findall("param") if is_for_vulkan(each)]
        function = Function(name, base, by_name[base].findtext("proto/type", ""),
                            [" ".join("".join(each.itertext()).split()) for each in parameters],
                            [each.findtext("name", "") for each in parameters],
                            [each.findtext("type", "") for each in parameters])
        if name in declared - OWN and (function.types[0] in (
                "VkInstance", "VkPhysicalDevice", "VkDevice", "VkQueue", "VkCommandBuffer")):
            functions.append(function)
    return sorted(functions, key=lambda function: function.name)


def find_written_image(function: Function) -> str | None:
    """An expression for the image that a copy, a blit, a resolve or a clear writes."""
    if function.work != "TRANSFER" or function.base in HOOKS:
        return None
    if re.fullmatch(r"vkCmd(Copy|Blit|Resolve)Image2", function.base):
        return function.names[1] + "->dstImage"
    return next((name for name in function.names if name in ("dstImage", "image")), None)


def write_call(function: Function) -> Iterator[str]:
    first, rest = function.names[0], "".join(", " + name for name in function.names[1:])
    is_command = function.base.startswith("vkCmd")
    image = find_written_image(function)

    yield f"{function.result}\nvulkan_call_{function.base}{function.head}\n{{"
    if is_command:
        yield f"\tstruct vulkan_commands *commands = vulkan_commands_get({first});"
        table = "commands->device->next"
    elif function.types[0] in ("VkInstance", "VkPhysicalDevice"):
        table = f"vulkan_instance_get({first})->next"
    else:
        table = f"vulkan_device_get({first})->next"
    yield f"\tPFN_{function.name} next = (PFN_{function.name}){table}[called];"
    yield "\tstruct capture_call call;\n"
    if image:
        yield f"\tvulkan_transfer_name_image(commands, {image});"
    if function.work:
        yield "\tvulkan_work_begin(commands, called);"
    if function.base == "vkCmdBindShadersEXT":
        yield "\tvulkan_commands_forget_pipelines(commands);"
    if function.base.startswith("vkMapMemory"):
        memory = "memory" if "memory" in function.names else function.names[1] + "->memory"
        yield f"\tvulkan_memory_note_mapped({first}, {memory});"
    if is_command and (test := next((FOR_GRAPHICS[name] for name in function.names
                                     if name in FOR_GRAPHICS), None)):
        yield f"\tcommands->has_graphics_state |= {test};"
    yield "\tvulkan_call_enter(&call, called);"
    kept = "" if function.result == "void" else f"{function.result} result = "
    yield f"\t{kept}next({first}{rest});"
    yield "\tvulkan_call_leave(&call);"
    if is_command and function.base != "vkCmdExecuteCommands":
        yield "\tfor (struct vulkan_mirror mirror = { 0 };"
        yield "\t     commands->copy && vulkan_mirror_next(commands, &vulkan_functions[called],"
        yield "\t\t\t\t\t\t  &mirror);)"
        yield f"\t\tnext(mirror.handle{rest});"
    if function.work:
        yield "\tvulkan_work_end(commands, called);"
    if function.result == "VkResult" and function.types[0] in ("VkDevice", "VkQueue"):
        yield f"\tvulkan_device_follow({first}, called, result);"
    if kept:
        yield "\treturn result;"
    yield "}\n"


def write_wrapper(function: Function) -> Iterator[str]:
    target = f"vulkan_{'hook' if function.base in HOOKS else 'call'}_{function.base}"
    verb = "" if function.result == "void" else "return "
    yield f"static VKAPI_ATTR {function.result} VKAPI_CALL"
    yield f"wrap_{function.name}({', '.join(function.declarations)})\n{{"
    yield f"\t{verb}{target}(VULKAN_{function.name}, {', '.join(function.names)});\n}}\n"


def write_table(functions: list[Function]) -> Iterator[str]:
    yield "const struct vulkan_function vulkan_functions[VULKAN_FUNCTION_COUNT] = {"
    executed = len(functions)
    for each in functions:
        is_of_device = each.types[0] not in ("VkInstance", "VkPhysicalDevice")
        yield (f'\t{{ "{each.name}", (PFN_vkVoidFunction)wrap_{each.name}, '
               f"{match(KINDS, each.base) or 'PQ_CALL_OTHER'}, VULKAN_{each.work or 'NO_WORK'}, "
               f"{int(is_of_device)}, {executed if each.work else 0} }},")
        executed += each.executed_count
    yield from (f'\t{{ "{each.name} (executed)" }},' for each in functions
                for _ in range(each.executed_count))
    yield "};\n"


def write_newer() -> Iterator[str]:
    """Wrappers for commands whose arguments are not known. They pass on more than any has: on x86
    and Arm, a function ignores the registers and the stack beyond its own."""
    words, reals = [f"w{i}" for i in range(24)], [f"r{i}" for i in range(8)]
    yield f"#define WORDS {', '.join('intptr_t ' + word for word in words)}"
    yield "#ifdef __i386__ /* which has reals on the stack, among the words */"
    yield f"#define TAKEN WORDS\n#define GIVEN {', '.join(words)}\n#else"
    yield f"#define TAKEN WORDS, {', '.join('double ' + real for real in reals)}"
    yield f"#define GIVEN {', '.join(words + reals)}\n#endif"
    yield """
static __attribute__((noinline)) intptr_t
call_newer(unsigned int index, VkCommandBuffer handle, TAKEN)
{
    struct vulkan_commands *commands = vulkan_commands_get(handle);
    const struct vulkan_function *function = &vulkan_newer_functions[index];
    intptr_t (*next)(VkCommandBuffer, TAKEN) =
        (__typeof__(next))commands->device->next_newer[index];

    vulkan_newer_begin(commands, function);

    intptr_t result = next(handle, GIVEN);
    for (struct vulkan_mirror mirror = { 0 };
         commands->copy && vulkan_mirror_next(commands, function, &mirror);)
        next(mirror.handle, GIVEN);
    if (function->work)
        vulkan_work_end(commands, function->executed);
    return result;
}
"""
    for index in range(NEWER_COUNT):
        yield f"static intptr_t\nwrap_{index}(VkCommandBuffer handle, TAKEN)"
        yield f"{{\n\treturn call_newer({index}, handle, GIVEN);\n}}\n"
    yield "const PFN_vkVoidFunction vulkan_newer_wrappers[VULKAN_MAX_NEWER] = {"
    yield from (f"\t(PFN_vkVoidFunction)wrap_{index}," for index in range(NEWER_COUNT))
    yield "};\n"


def write_sizes(registry: ElementTree.Element, declared: set[str]) -> Iterator[str]:
    yield "size_t\nvulkan_get_struct_size(VkStructureType type)\n{\n\tswitch (type) {"
    declared = declared | {each.get("alias", "") for each in registry.findall("types/type")
                           if each.get("name") in declared}
    for struct in registry.findall("types/type[@structextends]"):
        name = struct.get("name")
        if name in declared and STRUCTS_IN_CHAINS & set(struct.get("structextends", "").split(",")):
            yield f"\tcase {struct.findall('member')[0].get('values')}: return sizeof({name});"
    yield "\tdefault: return 0;\n\t}\n}\n"


def write_formats(registry: ElementTree.Element) -> Iterator[str]:
    yield "struct vulkan_texel_block\nvulkan_get_texel_block(VkFormat format)\n{"
    yield "\tswitch (format) {"
    for each in registry.findall("formats/format"):
        if each.find("plane") is None:
            yield (f"\tcase {each.get('name')}: return (struct vulkan_texel_block)"
                   f"{{ {each.get('blockSize')}, {{ {each.get('blockExtent', '1,1,1')} }} }};")
    yield "\tdefault: return (struct vulkan_texel_block){ 0 };\n\t}\n}"


def write_header(functions: list[Function], bases: list[Function]) -> Iterator[str]:
    executed_count = sum(each.executed_count for each in functions)
    yield "#pragma once\n\n#include <vulkan/vulkan_core.h>\n\nenum {"
    yield from (f"\tVULKAN_{each.name}," for each in functions)
    yield f"\tVULKAN_WRAPPER_COUNT,\n\tVULKAN_MAX_NEWER = {NEWER_COUNT},"
    yield f"\tVULKAN_FUNCTION_COUNT = {len(functions) + executed_count},\n}};\n"
    for each in bases:
        for role in ("call", "hook") if each.base in HOOKS else ("call",):
            yield f"{each.result} vulkan_{role}_{each.base}{each.head};"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "source", "header", "registry":
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    registry = ElementTree.parse(arguments.registry).getroot()
    declared = find_declared(registry)
    functions = read_functions(registry, declared)
    bases = list({each.base: each for each in functions}.values())

    source = ['#include "layer/vulkan/commands.h"\n']
    for each in bases:
        source += write_call(each)
    for each in functions:
        source += write_wrapper(each)
    source += [*write_table(functions), *write_newer()]
    source += [*write_sizes(registry, declared), *write_formats(registry)]
    for path, lines in (arguments.source, source), (arguments.header,
                                                    write_header(functions, bases)):
        path.write_text("\n".join(["/* Generated by generate_vulkan.py. */", *lines, ""]))


if __name__ == "__main__":
    main()
