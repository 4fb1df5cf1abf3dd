if is_variable('vulkan_stage_dep')
  executable('three-pipelines', 'three-pipelines.c', dependencies: vulkan_stage_dep)
endif
