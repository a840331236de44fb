"""Runs a SPIR-V compute shader on lavapipe, through Vulkan itself."""

import ctypes
import os
import platform
from array import array
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

FOLDER = Path(os.environ.get("LANEWORK_LAVAPIPE", Path.home() / ".cache/lanework/lavapipe"))
DRIVER = FOLDER / f"share/vulkan/icd.d/lvp_icd.{platform.machine()}.json"
WAVE_SIZE = 8

# From the SPIR-V specification.
HEADER_WORDS = 5
OP_NAME, OP_VARIABLE, OP_DECORATE = 5, 59, 71
BINDING, DESCRIPTOR_SET = 33, 34
UNIFORM, STORAGE_BUFFER = 2, 12


def why_absent() -> str:
    """Empty if shaders can be run."""
    if not DRIVER.exists():
        return "lavapipe is absent; bench/run installs it, or set LANEWORK_LAVAPIPE"
    return "" if find_spec("vulkan") else "Python's vulkan package is absent"


@cache
def _open() -> tuple[Any, Any]:
    """The vulkan package, and a device with every feature on."""
    os.environ.update(VK_DRIVER_FILES=str(DRIVER), LP_NATIVE_VECTOR_WIDTH=str(32 * WAVE_SIZE))
    ctypes.CDLL(str(FOLDER / "lib/libvulkan.so.1"))  # The package then finds it by name.
    import vulkan as vk

    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]
    newer = vk.VkPhysicalDeviceVulkan12Features()
    older = vk.VkPhysicalDeviceVulkan11Features(pNext=newer)
    features = vk.VkPhysicalDeviceFeatures2(pNext=older)
    vk.lib.vkGetPhysicalDeviceFeatures2(physical, vk.ffi.addressof(features))
    queue = vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=[1.0])
    return vk, vk.vkCreateDevice(
        physical, vk.VkDeviceCreateInfo(pNext=features, pQueueCreateInfos=[queue]), None
    )


def _renumber(words: "array[int]") -> list[tuple[str, str, bool]]:
    """Renumbers the buffers into set 0, in order. Returns (name, old GROUP:BINDING, is uniform) for each."""
    names, decorations, buffers = {}, {}, []
    at = HEADER_WORDS
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        if opcode == OP_NAME:
            names[words[at + 1]] = words[at + 2 : at + length].tobytes().rstrip(b"\0").decode()
        elif opcode == OP_DECORATE:
            decorations[words[at + 1], words[at + 2]] = at + 3
        elif opcode == OP_VARIABLE and words[at + 3] in (UNIFORM, STORAGE_BUFFER):
            variable = words[at + 2]
            group, binding = decorations[variable, DESCRIPTOR_SET], decorations[variable, BINDING]
            place = f"{words[group]}:{words[binding]}"
            words[group], words[binding] = 0, len(buffers)
            buffers.append((names.get(variable, place), place, words[at + 3] == UNIFORM))
        at += length
    return buffers


class _Dispatch(ExitStack):
    """The Vulkan objects of one dispatch, which are destroyed on exit from the context."""

    def __init__(self) -> None:
        super().__init__()
        self.vk, self.device = _open()

    def create(self, kind: str, **fields: Any) -> Any:
        info = getattr(self.vk, f"Vk{kind}CreateInfo")(**fields)
        made = getattr(self.vk, f"vkCreate{kind}")(self.device, info, None)
        self.callback(getattr(self.vk, f"vkDestroy{kind}"), self.device, made, None)
        return made

    def upload(self, data: bytes) -> tuple[Any, Any]:
        """Returns a buffer and its mapped memory. lavapipe has one memory type, which is host-visible."""
        vk, device = self.vk, self.device
        usage = vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
        buffer = self.create("Buffer", size=len(data), usage=usage)
        size = vk.vkGetBufferMemoryRequirements(device, buffer).size
        memory = vk.vkAllocateMemory(device, vk.VkMemoryAllocateInfo(allocationSize=size), None)
        self.callback(vk.vkFreeMemory, device, memory, None)
        vk.vkBindBufferMemory(device, buffer, memory, 0)
        mapped = vk.vkMapMemory(device, memory, 0, len(data), 0)
        mapped[:] = data
        return buffer, mapped

    def bind(self, descriptors: Any, binding: Any, buffer: Any) -> None:
        vk = self.vk
        write = vk.VkWriteDescriptorSet(
            dstSet=descriptors,
            dstBinding=binding.binding,
            descriptorCount=1,
            descriptorType=binding.descriptorType,
            pBufferInfo=[vk.VkDescriptorBufferInfo(buffer=buffer, range=vk.VK_WHOLE_SIZE % 2**64)],
        )
        vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)

    def descriptors_for(self, bindings: list[Any]) -> tuple[Any, Any]:
        """Returns a descriptor set for the bindings, and the matching pipeline layout."""
        vk = self.vk
        layouts = [self.create("DescriptorSetLayout", pBindings=bindings)]
        sizes = [vk.VkDescriptorPoolSize(type=each.descriptorType, descriptorCount=1) for each in bindings]
        pool = self.create("DescriptorPool", maxSets=1, pPoolSizes=sizes)
        info = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        return vk.vkAllocateDescriptorSets(self.device, info)[0], self.create(
            "PipelineLayout", pSetLayouts=layouts
        )

    def submit(self, code: bytes, descriptors: Any, layout: Any, workgroups: tuple[int, int, int]) -> None:
        vk, device = self.vk, self.device
        module = self.create("ShaderModule", codeSize=len(code), pCode=code)
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=vk.VK_SHADER_STAGE_COMPUTE_BIT, module=module, pName="main"
        )
        info = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        pipeline = vk.vkCreateComputePipelines(device, None, 1, [info], None)[0]
        self.callback(vk.vkDestroyPipeline, device, pipeline, None)

        allocation = vk.VkCommandBufferAllocateInfo(
            commandPool=self.create("CommandPool"), commandBufferCount=1
        )
        commands = vk.vkAllocateCommandBuffers(device, allocation)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdBindPipeline(commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, pipeline)
        vk.vkCmdBindDescriptorSets(
            commands, vk.VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, [descriptors], 0, None
        )
        vk.vkCmdDispatch(commands, *workgroups)
        vk.vkEndCommandBuffer(commands)
        queue = vk.vkGetDeviceQueue(device, 0, 0)
        vk.vkQueueSubmit(queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)
        vk.vkQueueWaitIdle(queue)


def run(spirv: bytes, workgroups: tuple[int, int, int], buffers: Mapping[str, Any]) -> dict[str, bytes]:
    """Takes bytes or an array for each buffer, by name or "GROUP:BINDING"; gives its bytes afterwards."""
    words = array("I", spirv)
    used = _renumber(words)
    contents = {key: memoryview(data).tobytes() for key, data in buffers.items()}
    with _Dispatch() as dispatch:
        vk = dispatch.vk
        types = {True: vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, False: vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER}
        bindings = [
            vk.VkDescriptorSetLayoutBinding(number, types[is_uniform], 1, vk.VK_SHADER_STAGE_COMPUTE_BIT)
            for number, (_, _, is_uniform) in enumerate(used)
        ]
        descriptors, layout = dispatch.descriptors_for(bindings)
        keys = [place if place in contents else name for name, place, _ in used]
        uploaded = {key: dispatch.upload(contents[key]) for key in set(keys)}
        # A byte-address buffer has one SPIR-V variable for each type that it is read as.
        for key, binding in zip(keys, bindings, strict=True):
            dispatch.bind(descriptors, binding, uploaded[key][0])
        dispatch.submit(words.tobytes(), descriptors, layout, workgroups)
        return contents | {key: bytes(memory) for key, (_, memory) in uploaded.items()}
