executable('unit-queues', 'unit-queues.c', files('../../src/layer/drm/hook.c'),
  dependencies: unit_dep,
)
